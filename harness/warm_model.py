"""The real default model for warm servers: loaded once before they fork, and asked once for each text."""

from functools import lru_cache

from cully_server.base.settings import DEFAULT_MODEL, Settings
from cully_server.search.embedding import onnx_embedder


def _choices(settings):
    return settings.embedder_query_prefix, settings.embedder_document_prefix, settings.embedder_pooling


def preload():
    """A server with other files or settings loads its own, and so does every server until the model is downloaded."""
    default_files, defaults = onnx_embedder.local_files(DEFAULT_MODEL), Settings.model_construct()
    if default_files is None:
        return
    load = onnx_embedder.OnnxEmbedder
    loaded = load(default_files, defaults)
    loaded._embed = lru_cache(2048)(loaded._embed)

    def reuse(files, settings):
        return loaded if (files, _choices(settings)) == (default_files, _choices(defaults)) else load(files, settings)

    onnx_embedder.OnnxEmbedder = reuse
