"""Terms and names across languages, as sums of learned letter n-grams."""
