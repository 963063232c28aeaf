"""The Outlook add-in: its files, and the routes that serve them."""
