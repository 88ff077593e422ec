"""Catalogues that users write: tables, JSON Lines and lists of names."""
