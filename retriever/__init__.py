"""Mention in, ranked candidates out."""
