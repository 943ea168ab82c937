"""Lines of work: the board, and what readers report of merges."""
