"""Letting people in and out: by an admin, an invitation, the company's provider or the server's shell."""
