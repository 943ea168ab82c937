"""Cully for Claude Code. Import-free: every hook loads this."""

NAME, TITLE = "claude-code", "Claude Code"
