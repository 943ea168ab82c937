import json
import math
import threading

import numpy as np
import pytest

from cully.shared.errors import CullyError
from cully_server.base.settings import DEFAULT_MODEL, load_settings
from cully_server.search import calibration
from cully_server.search.embedding.choice import open_embedder
from cully_server.search.embedding.embedder import EmbedderFailed
from cully_server.search.embedding.onnx_embedder import download, local_files
from cully_server.search.ranking import LEAST_COSINE
from tests.support.embedding_endpoint import Endpoint, default_embedder

TEXT = "Customers were charged twice"
TABLE = np.random.default_rng(0).normal(size=(30_522, 4)).astype(np.float32)


def opened(**settings):
    return open_embedder(load_settings(**settings), lambda: None)


def default_files():
    return local_files(DEFAULT_MODEL) or download(DEFAULT_MODEL)


def field(number, value):
    """One field of a protocol buffer, which is what an ONNX file is."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_model(folder, *, pooled=False):
    """A model that looks each token up in `TABLE`, which it keeps in an external data file."""

    def declared(name, kind):
        return field(1, name) + field(2, field(1, field(1, kind)))

    def node(operator, inputs, output):
        return field(1, b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, operator))

    external = field(13, field(1, "location") + field(2, "model.onnx_data")) + field(14, 1)
    graph = field(5, field(1, len(TABLE)) + field(1, 4) + field(2, 1) + field(8, "table") + external)
    graph += field(2, "lookup") + node("Gather", ["table", "input_ids"], "states")
    graph += field(11, declared("input_ids", 7)) + field(12, declared("states", 1))
    if pooled:
        axis = field(5, field(1, "axes") + field(8, 1) + field(20, 7))
        axis += field(5, field(1, "keepdims") + field(3, 0) + field(20, 2))
        graph += field(1, field(1, "states") + field(2, "sentence_embedding") + field(4, "ReduceMin") + axis)
        graph += field(12, declared("sentence_embedding", 1))
    (folder / "model.onnx").write_bytes(field(1, 8) + field(8, field(2, 13)) + field(7, graph))
    (folder / "model.onnx_data").write_bytes(TABLE.tobytes())
    (folder / "tokenizer.json").symlink_to(default_files().folder / "tokenizer.json")
    return str(folder)


def write_pooling(folder, text):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(text, encoding="utf-8-sig")


def unit(vector):
    return pytest.approx((vector / np.linalg.norm(vector)).tolist(), abs=1e-5)


# The default tokenizer's ids for "hello world", between its two markers.
STATES = TABLE[[101, 7592, 2088, 102]]


def test_the_default_model_keeps_its_key_in_any_folder_and_sets_the_scale(tmp_path):
    (tmp_path / "model.onnx").symlink_to(default_files().model)
    (tmp_path / "tokenizer.json").symlink_to(default_files().folder / "tokenizer.json")
    assert opened(embedder_model=str(tmp_path)).key == default_embedder().key == DEFAULT_MODEL
    measured, pinned = calibration.measure(default_embedder()), calibration.DEFAULT_SCALE
    assert (measured.unrelated, measured.related) == pytest.approx((pinned.unrelated, pinned.related), abs=0.002)
    assert pinned.to_default(0.3) == 0.3


def test_texts_of_like_length_share_a_batch_and_get_the_vectors_that_they_would_get_alone():
    model = opened(embedder_document_prefix="passage: ")
    short = [f"Shelf {'7 ' * (number % 5)}was counted {number} times" for number in range(30)]
    middling = [f"{TEXT} " * 10, f"{TEXT} " * 12]
    batches = list(model.batches([*short, f"{TEXT} " * 25, *middling, "a " * 300, "b " * 300, short[0]]))
    assert [len(batch) for batch in batches] == [2, 19, 11]
    vectors = {text: vector for batch in batches for text, vector in batch.items()}
    assert vectors == {text: pytest.approx(model.document(text), abs=1e-6) for text in [*short, *middling]}


def test_a_model_whose_vectors_depend_on_their_batch_gets_none(tmp_path):
    for model in (
        opened(embedder_file="model_quantized.onnx"),
        opened(embedder_model=write_model(tmp_path, pooled=True)),
    ):
        assert list(model.batches([TEXT, "Fonts"])) == []


def test_a_named_file_of_a_hub_model_is_another_model():
    quantised = opened(embedder_file="model_quantized.onnx")
    assert quantised.key != DEFAULT_MODEL
    assert 0.95 < np.dot(quantised.document(TEXT), default_embedder().document(TEXT)) < 0.9999


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (None, STATES.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, STATES[0]),
        ({"pooling_mode_max_tokens": True}, STATES.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, STATES[-1]),
    ],
)
def test_tokens_are_pooled_as_the_model_says(config, expected, tmp_path):
    if config:
        write_pooling(tmp_path, json.dumps(config))
    assert opened(embedder_model=write_model(tmp_path)).document("hello world") == unit(expected)


def test_a_ready_sentence_embedding_is_taken_as_it_is(tmp_path):
    model = opened(embedder_model=write_model(tmp_path, pooled=True))
    assert model.document("hello world") == unit(STATES.min(axis=0))


def test_whatever_changes_the_stored_vectors_changes_the_key(tmp_path):
    folder = write_model(tmp_path)
    plain = opened(embedder_model=folder)
    asking = opened(embedder_model=folder, embedder_query_prefix="hello ")
    storing = opened(embedder_model=folder, embedder_document_prefix="hello ")
    assert asking.query("world") == storing.document("world") == plain.document("hello world")
    assert asking.document("world") == storing.query("world") == plain.document("world")
    assert asking.key == plain.key
    keys = [plain.key, storing.key, opened(embedder_model=folder, embedder_pooling="CLS").key]
    (tmp_path / "model.onnx_data").unlink()
    (tmp_path / "model.onnx_data").write_bytes((-TABLE).tobytes())
    assert len({*keys, opened(embedder_model=folder).key}) == 4


def test_an_unusable_folder_is_named_with_the_cause(tmp_path):
    with pytest.raises(EmbedderFailed, match=r"no tokenizer\.json"):
        opened(embedder_model=str(tmp_path))
    with pytest.raises(EmbedderFailed, match=r"no other\.onnx"):
        opened(embedder_model=write_model(tmp_path), embedder_file="other.onnx")
    write_pooling(tmp_path, '{"pooling_mode_weightedmean_tokens": true}')
    with pytest.raises(EmbedderFailed, match="a pooling that Cully lacks"):
        opened(embedder_model=str(tmp_path))


def test_an_endpoint_gets_the_key_and_its_vectors_are_normalised_and_calibrated():
    with Endpoint() as endpoint:
        model = opened(**endpoint.settings, embedder_key="open-sesame\n", embedder_query_prefix="query: ")
        query = model.query("duplicate payment")
        assert endpoint.requests[-1] == ("/v1/embeddings", "Bearer open-sesame", "wide", "query: duplicate payment")
        assert (len(query), math.hypot(*query)) == (768, pytest.approx(1))
        near, far = (np.dot(query, model.document(text)) for text in (TEXT, "The garden needs rain"))
        scale = calibration.measure(model)
    assert far > 0.7
    assert scale.to_default(far) < LEAST_COSINE < scale.to_default(near)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, "open-sesame is wrong"), "answered 401"),
        ((307, ""), "answered 307"),
        ((503, ""), "answered 503"),
        ((200, "<html>"), "no usable vector"),
        ((200, '{"data": [{"embedding": [0, 0]}]}'), "no usable vector"),
        ((200, '{"data": [{"embedding": [NaN, 1]}]}'), "no usable vector"),
        ((200, '{"data": [{"embedding": [1, 2]}]}'), "changed its model"),
    ],
)
def test_a_bad_answer_is_named_without_the_endpoints_own_words(answer, cause):
    with Endpoint() as endpoint:
        model = opened(**endpoint.settings, embedder_key="open-sesame")
        endpoint.answer = lambda _: answer
        endpoint.requests.clear()
        with pytest.raises(EmbedderFailed, match=cause) as failure:
            model.document(TEXT)
    assert "sesame" not in failure.value.message + failure.value.hint
    assert len(endpoint.requests) == 1  # no redirect was followed, and nothing was tried again


def test_an_endpoint_that_hangs_is_given_up_on():
    released = threading.Event()
    with Endpoint() as endpoint:
        endpoint.answer = lambda _: released.wait(30) and None
        with pytest.raises(EmbedderFailed, match="did not answer in time"):
            opened(**endpoint.settings, embedder_timeout=0.1)
        released.set()


@pytest.mark.parametrize(
    "setting",
    [{"embedder_url": "sesame:11434"}, {"embedder_url": "http://me:sesame@localhost/v1"}, {"embedder_key": "a sesame"}],
)
def test_a_bad_endpoint_setting_is_refused_without_being_repeated(setting):
    with pytest.raises(CullyError, match=next(iter(setting))) as failure:
        load_settings(**setting)
    assert "sesame" not in failure.value.message
