"""The console. No SQL and no rules."""
