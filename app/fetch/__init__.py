"""Downloading public data."""
