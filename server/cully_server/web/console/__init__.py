"""The browser's door. No SQL and no rules."""
