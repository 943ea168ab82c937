"""What git knows of a checkout."""
