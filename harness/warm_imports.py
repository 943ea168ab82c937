"""What the process behind `WarmProcess` loads once, before it forks."""

import gc
from importlib import import_module
from importlib.metadata import entry_points

from cully.cli import main
from harness.built_app import built_app
from harness.warm_model import preload

gc.disable()
for name in (
    "cully.install.plan",
    "cully.install.proof",
    "cully.remote.http_client",
    "cully.bridge.serving",
    "harness.machines",
    "cully_server.host.serve",
    "cully_server.search.embedding.onnx_embedder",
    "cully_server.search.mem0_bridge",
    "sqlalchemy.dialects.postgresql.asyncpg",
    "sqlalchemy.ext.asyncio",
    "alembic.command",
    "httpcore2",
    "anyio._backends._asyncio",
    "litestar.plugins.pydantic",
    "litestar.plugins.attrs",
    "litestar.middleware._internal.exceptions",
    "litestar._kwargs",
    "pytest",
    *(agent.module for agent in entry_points(group="cully.agents")),
):
    import_module(name)
# Typer loads more of itself when it first reads an option.
built_app().make_context("cully", ["config"])
main.build_app = built_app
preload()
gc.freeze()
gc.enable()
