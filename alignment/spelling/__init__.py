"""Learned transliteration: words that sound alike, in any script, get vectors that are close."""
