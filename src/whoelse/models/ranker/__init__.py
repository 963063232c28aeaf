"""The default model: features from the sender's own mail, scored by one small network."""
