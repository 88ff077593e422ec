"""Catalogue files in, searchable labels out."""
