"""pytest loads each conftest itself, so an import runs it a second time. Shared helpers belong in tests/support."""

import re
from pathlib import Path

import pytest

IMPORTS_A_CONFTEST = re.compile(
    r"^ *(?:from [\w.]+ )?import (?:\([^)]*|.*)\bconftest\b|^ *from [\w.]*\bconftest ", re.M
)


def test_no_test_imports_a_conftest():
    sources = list(Path(__file__).parent.rglob("*.py"))
    assert len(sources) > 100
    assert [path for path in sources if IMPORTS_A_CONFTEST.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    "line",
    [
        "import tests.conftest",
        "from tests.client.conftest import desk",
        "    from .conftest import desk",
        "from . import conftest",
        "from tests import (\n    conftest,\n)",
    ],
)
def test_each_way_of_importing_one_is_noticed(line):
    assert IMPORTS_A_CONFTEST.search(line)
