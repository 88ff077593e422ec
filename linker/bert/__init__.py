"""The optional BERT reranker."""
