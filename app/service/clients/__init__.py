"""The protocols of OpenRefine, Spotlight and NIF clients."""
