"""Commands that make and review cards."""
