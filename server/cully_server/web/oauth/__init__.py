"""The OAuth door, for MCP clients. No SQL and no rules."""
