"""`cully mcp`."""

import typer


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def mcp() -> None:
    """Serve Cully's tools over standard input and output, to any MCP client.

    Refuses calls from a repository where Cully is not enabled, and queues notes while the server is away.
    """
    from cully.bridge.serving import serve

    serve()
