"""The default retrieval method."""
