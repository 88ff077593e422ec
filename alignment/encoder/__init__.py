"""The multilingual encoder: text in any language to a vector."""
