from advice.office import office  # noqa: F401
