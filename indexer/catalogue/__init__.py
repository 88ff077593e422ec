"""The merged catalogue: its entities, names and words, and how they are built and changed."""
