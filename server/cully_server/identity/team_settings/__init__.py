"""The team's settings, which live in the database."""
