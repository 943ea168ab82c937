"""The HTTP door. No SQL and no rules."""
