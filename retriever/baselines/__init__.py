"""The baselines of Liu et al.: TRANS, SemSearch and PBEL."""
