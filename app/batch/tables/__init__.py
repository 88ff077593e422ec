"""Linking a column of a table, and writing the table back."""
