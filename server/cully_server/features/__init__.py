"""What Cully does for a caller, whichever way they came in."""
