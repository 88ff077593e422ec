"""An index's default encoder and vector budgets. `--help` reads them, so import nothing here."""

MODEL = "sentence-transformers/LaBSE"
# What two CPU cores encode in a few minutes.
WORD_VECTORS = 150_000
NAME_VECTORS = 600_000
ALL = 1 << 40  # a budget that no catalogue exceeds
