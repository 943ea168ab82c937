"""Cully for Cursor. Import-free: every hook loads this."""

NAME, TITLE = "cursor", "Cursor"
