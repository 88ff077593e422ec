"""How the shipped models are made. This folder is not installed."""
