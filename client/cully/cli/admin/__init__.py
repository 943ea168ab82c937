"""The `cully admin` commands that call the server."""
