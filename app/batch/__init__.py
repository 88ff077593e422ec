"""Linking whole files: lines, documents and tables."""
