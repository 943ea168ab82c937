"""What the `make bench-*` targets run."""
