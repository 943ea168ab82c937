"""The HTTP API. No SQL and no rules."""
