"""The routes behind the page's Table view."""
