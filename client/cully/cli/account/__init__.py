"""Commands that sign in, and keep tokens."""
