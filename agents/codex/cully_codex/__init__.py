"""Cully for Codex. Import-free: every hook loads this."""

NAME, TITLE = "codex", "Codex"
