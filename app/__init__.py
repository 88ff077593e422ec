"""Link names and text in any language to an English catalogue."""
