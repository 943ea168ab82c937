"""The OAuth endpoints, for MCP clients. No SQL and no rules."""
