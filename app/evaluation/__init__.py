"""Scoring an index on labelled files."""
