"""The HTTP service: a JSON API, the web page, and the protocols of other tools."""
