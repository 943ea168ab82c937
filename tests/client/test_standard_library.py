import sys
from importlib.metadata import entry_points

import grimp
import pytest

OURS = {"cully", *(entry.module.partition(".")[0] for entry in entry_points(group="cully.agents"))}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(*OURS, include_external_packages=True, cache_dir=None)


@pytest.mark.parametrize(
    "part",
    [
        *(f"cully.{package}.**" for package in ("hooks", "bridge", "session", "local", "shared")),
        "cully.advisor.status_line",
        "*.hooks",
        "*.advice",
    ],
)
def test_what_the_launcher_runs_imports_only_the_standard_library(imports, part):
    """The launcher starts Python without site-packages. Imports inside functions count too."""
    modules = imports.find_matching_modules(part)
    assert modules
    for module in modules:
        reached = {name.partition(".")[0] for name in imports.find_upstream_modules(module)}
        libraries = reached - OURS - sys.stdlib_module_names
        assert not [imports.find_shortest_chain(module, library) for library in libraries]
