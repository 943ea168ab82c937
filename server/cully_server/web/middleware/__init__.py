"""What every request passes before a door sees it."""
