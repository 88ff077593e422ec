"""Wikipedia's and Wikidata's dumps as catalogues."""
