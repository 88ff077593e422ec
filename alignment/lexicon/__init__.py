"""A user's own dictionaries and title pairs."""
