"""Saving, changing and erasing notes."""
