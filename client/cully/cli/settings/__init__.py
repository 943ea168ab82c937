"""The client's settings."""
