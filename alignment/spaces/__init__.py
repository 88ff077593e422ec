"""Word vectors of two languages, aligned in one space."""
