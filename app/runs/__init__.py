"""Recording runs on a search server, and looking at them in Kibana."""
