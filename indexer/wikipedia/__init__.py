"""Reading Wikimedia's dumps: pages, SQL tables and Wikidata items."""
