"""Default settings, kept apart so that `--help` can show them without loading anything."""

INDEX = "pivotlink-index"
MODEL = "sentence-transformers/LaBSE"
# What two CPU cores encode in a few minutes.
WORD_VECTORS = 150_000
NAME_VECTORS = 600_000
ALL = 1 << 40  # a budget that no catalogue exceeds
CUTOFFS = (1, 10, 30, 50, 1000)
THRESHOLD = 0.25
