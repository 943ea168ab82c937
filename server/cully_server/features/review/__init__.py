"""The notes that wait for a person."""
