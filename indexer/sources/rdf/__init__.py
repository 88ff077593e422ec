"""DBpedia's dumps, SKOS vocabularies and ontologies."""
