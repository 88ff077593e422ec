"""Document in, links out: spotting, context, ranking, NIL and types."""
