"""The in-process embedder: an ONNX model from the Hugging Face hub or from a folder."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Both libraries read these once, on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import tokenizers
from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

from cully_server.base.settings import DEFAULT_MODEL, Settings
from cully_server.search.embedding.embedder import EmbedderFailed, fingerprint

_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_POOLED_OUTPUT = "sentence_embedding"
_MOST_TOKENS = 256
# Each run reads all the weights, which takes about as long as 17 more tokens do.
_MOST_PADDING = 10
_DEFAULT_FINGERPRINT = "4003308ce2b75099"
_POOLS: dict[str, Callable[[Any], Any]] = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "last": lambda states: states[-1],
}
_POOLING_NAMES = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "last"}


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    model: Path


def local_files(model: str, file: str | None = None) -> ModelFiles | None:
    """The model's files, or None when they have to be downloaded. It asks no network."""
    folder = Path(model).expanduser()
    if folder.is_dir() or folder.is_absolute() or model.startswith("."):
        if not folder.is_dir():
            raise EmbedderFailed("the model's folder does not exist", "Check CULLY_EMBEDDER_MODEL.")
        return ModelFiles(folder, folder / _choose(file, lambda name: (folder / name).is_file()))
    tokenizer = try_to_load_from_cache(model, _TOKENIZER)
    if not isinstance(tokenizer, str):
        return None
    folder = Path(tokenizer).parent
    return next((ModelFiles(folder, folder / name) for name in _places(file) if (folder / name).is_file()), None)


def download(model: str, file: str | None = None) -> ModelFiles:
    listed = list_repo_files(model)
    chosen = _choose(file, listed.__contains__)
    folder = Path(hf_hub_download(model, _TOKENIZER)).parent
    for name in listed:
        if name == _POOLING or _is_data_of(chosen, name):
            hf_hub_download(model, name)
    # Last, so that a cache which holds this file holds all of them.
    return ModelFiles(folder, Path(hf_hub_download(model, chosen)))


def _places(file: str | None) -> list[str]:
    name = file or "model.onnx"
    return [f"onnx/{name}", name]


def _choose(file: str | None, exists: Callable[[str], bool]) -> str:
    if not exists(_TOKENIZER):
        raise EmbedderFailed(f"the model has no {_TOKENIZER}", "Set CULLY_EMBEDDER_MODEL to a model that has one.")
    for name in filter(exists, _places(file)):
        return name
    raise EmbedderFailed(
        f"the model has no {Path(file or 'model.onnx').name}, at its root or under onnx/",
        "Name its ONNX file in CULLY_EMBEDDER_FILE, or set CULLY_EMBEDDER_MODEL to an ONNX export.",
    )


def _is_data_of(model_file: str, name: str) -> bool:
    """Large models keep their weights beside the graph, as `model.onnx_data`, `model.onnx.data` or `model.data`."""
    return name.startswith((f"{model_file}_data", f"{model_file}.data", f"{model_file.removesuffix('.onnx')}.data"))


def _open_tokenizer(file: Path) -> Any:
    """Published tokenizer files often pad and cut to 128 tokens."""
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    if tokenizers.__version__.startswith("0."):  # what Mem0's local models install
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MOST_TOKENS)
        return tokenizer
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(_MOST_TOKENS)
    return tokenizer.compile()


class OnnxEmbedder:
    def __init__(self, files: ModelFiles, settings: Settings) -> None:
        self._query_prefix = settings.embedder_query_prefix
        self._document_prefix = settings.embedder_document_prefix
        self._tokenizer = _open_tokenizer(files.folder / _TOKENIZER)
        options = onnxruntime.SessionOptions()
        # One thread for each call: calls run side by side, and the database needs cores too.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(str(files.model), options, ["CPUExecutionProvider"])
        self._inputs = {
            declared.name: np.int32 if declared.type == "tensor(int32)" else np.int64
            for declared in self._session.get_inputs()
        }
        if unknown := sorted(self._inputs.keys() - _feed([0], 1).keys()):
            raise EmbedderFailed(
                f"the model wants the input {unknown[0]}, which Cully cannot give",
                "Use an export for feature extraction, or serve the model behind CULLY_EMBEDDER_URL.",
            )
        outputs = [declared.name for declared in self._session.get_outputs()]
        self._output = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
        self._pooling = "" if self._output == _POOLED_OUTPUT else settings.embedder_pooling or _pooling(files.folder)
        # By content, so that a moved folder keeps its index and a replaced file does not.
        found = fingerprint(*_digests(files), self._pooling, self._document_prefix)
        self.key = DEFAULT_MODEL if found == _DEFAULT_FINGERPRINT else f"onnx:{found}"
        self._takes_batches = "attention_mask" in self._inputs and self._is_the_same_in_a_batch()

    def document(self, text: str) -> list[float]:
        return self._embed(self._document_prefix + text)

    def query(self, text: str) -> list[float]:
        return self._embed(self._query_prefix + text)

    def batches(self, texts: Iterable[str]) -> Iterator[dict[str, list[float]]]:
        if not self._takes_batches:
            return
        ids = {text: self._tokenizer.encode(self._document_prefix + text).ids for text in texts}
        for group in _of_like_length({text: len(each) for text, each in ids.items()}):
            if len(group) > 1:
                yield dict(zip(group, self._run([ids[text] for text in group]), strict=True))

    def _is_the_same_in_a_batch(self) -> bool:
        """Not so for a model that takes one row, ignores the mask, or quantises by the range of the whole batch."""
        rows = [self._tokenizer.encode(text).ids for text in ("Customers were charged twice on Monday", "Fonts")]
        try:
            return np.allclose(self._run(rows), [self._run([row])[0] for row in rows], rtol=0, atol=1e-6)
        except Exception:
            return False

    def _embed(self, text: str) -> list[float]:
        return self._run([self._tokenizer.encode(text).ids])[0]

    def _run(self, rows: list[list[int]]) -> list[list[float]]:
        feeds = [_feed(ids, max(map(len, rows))) for ids in rows]
        inputs = {name: np.array([feed[name] for feed in feeds], dtype=kind) for name, kind in self._inputs.items()}
        answers = self._session.run([self._output], inputs)[0].astype(np.float32, copy=False)
        vectors = []
        for ids, states in zip(rows, answers, strict=True):
            pooled = states if states.ndim == 1 else _POOLS[self._pooling](states[: len(ids)])
            vectors.append((pooled / np.linalg.norm(pooled)).tolist())
        return vectors


def _of_like_length(tokens: dict[str, int]) -> list[list[str]]:
    """No group is larger than the longest single text, so batches need no more memory. Larger ones are no quicker."""
    groups: list[list[str]] = []
    for text in sorted(tokens, key=tokens.__getitem__, reverse=True):
        width = tokens[groups[-1][0]] if groups else _MOST_TOKENS
        if groups and width - tokens[text] <= _MOST_PADDING and width * (len(groups[-1]) + 1) <= _MOST_TOKENS:
            groups[-1].append(text)
        else:
            groups.append([text])
    return groups


def _feed(ids: list[int], width: int) -> dict[str, list[int]]:
    padding = [0] * (width - len(ids))
    return {
        "input_ids": ids + padding,
        "attention_mask": [1] * len(ids) + padding,
        "token_type_ids": [0] * width,
        "position_ids": list(range(width)),
    }


def _pooling(folder: Path) -> str:
    if not (folder / _POOLING).is_file():
        return "mean"
    fix = f"Set CULLY_EMBEDDER_POOLING to one of {', '.join(_POOLS)}."
    try:
        config = dict(json.loads((folder / _POOLING).read_text(encoding="utf-8-sig")))
    except (ValueError, TypeError):
        raise EmbedderFailed(f"the model's {_POOLING} is not a JSON object", fix) from None
    modes = [name.removeprefix("pooling_mode_") for name in config if name.startswith("pooling_mode_") and config[name]]
    named = str(config.get("pooling_mode") or "+".join(modes))
    pooling = _POOLING_NAMES.get(named, named)
    if pooling not in _POOLS:
        raise EmbedderFailed(f"the model's {_POOLING} asks for a pooling that Cully lacks", fix)
    return pooling


def _digests(files: ModelFiles) -> list[str]:
    data = sorted(path for path in files.model.parent.iterdir() if _is_data_of(files.model.name, path.name))
    digests = []
    for path in (files.folder / _TOKENIZER, files.model, *data):
        with path.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    return digests
