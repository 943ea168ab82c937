import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import required

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs" / "api.md"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def test_the_examples_print_what_the_page_says(server, ana, project, tmp_path):
    for name in ("curl", "jq"):
        required(shutil.which(name), f"{name} is not installed.")
    ana.save(project, "In a project that the bound token must not list")
    variables = {"PATH": os.environ["PATH"], "HOME": tmp_path, "CULLY_URL": server.url, "TOKEN": server.admin.token}
    ran = subprocess.run(
        ["sh", "-euc", "".join(blocks("sh"))], env=variables, capture_output=True, text=True, timeout=120
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    # Some versions of jq print 24.0 as it was sent.
    assert ran.stdout.replace(".0\n", "\n") == "".join(blocks("text"))
