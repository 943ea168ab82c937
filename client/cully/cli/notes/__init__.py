"""Commands that save, find and move notes."""
