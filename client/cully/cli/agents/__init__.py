"""Commands that connect agents, and watch them."""
