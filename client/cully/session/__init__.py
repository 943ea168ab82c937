"""What an agent's session has done, as the hooks and the bridge both need it. Standard library only."""
