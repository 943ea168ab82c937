"""How the server is doing, for people and for Prometheus."""
