"""MCP over stdio, in front of the server's `/mcp`. It guards each call, and outlives the server's absence."""
