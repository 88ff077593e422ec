"""Comparing what a row says with what the catalogue holds, field by field."""
