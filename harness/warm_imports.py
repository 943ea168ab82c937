"""What the process behind `WarmProcess` loads once, before it forks."""

import gc
from importlib import import_module

gc.disable()
for name in (
    "cully.cli.main",
    "cully_server.host.serve",
    "cully_server.search.embedding.onnx_embedder",
    "cully_server.search.mem0_bridge",
    "sqlalchemy.dialects.postgresql.asyncpg",
    "alembic.command",
    "httpcore2",
    "pytest",
):
    import_module(name)
gc.freeze()
gc.enable()
