"""Runs the server on a machine: its commands, its process, its embedded PostgreSQL and its backups."""
