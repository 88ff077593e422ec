"""Strings across languages: encoders, word spaces, spelling models and lexicons."""
