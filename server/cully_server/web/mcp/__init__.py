"""The MCP server. No SQL and no rules."""
