"""The MCP door. No SQL and no rules."""
