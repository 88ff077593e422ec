"""WikiME (Tsai and Roth 2016): wikification with multilingual word and title embeddings."""
