"""Output files that an interrupted run continues."""
