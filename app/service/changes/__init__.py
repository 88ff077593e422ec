"""The routes that change something: decisions, and catalogues built from the page."""
