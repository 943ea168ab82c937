import sys
from importlib.metadata import entry_points

import grimp
import pytest

OURS = {"cully", *(entry.module.partition(".")[0] for entry in entry_points(group="cully.agents"))}
# Python 3.12 renamed its SHA-256 module.
STANDARD = {*sys.stdlib_module_names, "_sha256", "_sha2"}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(*OURS, include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None)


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
        libraries = reached - OURS - STANDARD
        assert not [imports.find_shortest_chain(module, library) for library in libraries]


def test_hooks_import_the_wire_types_only_for_the_type_checker():
    """They need `typing`, which takes milliseconds to load."""
    running = grimp.build_graph("cully", exclude_type_checking_imports=True, cache_dir=None)
    reached = running.find_upstream_modules("cully.hooks", as_package=True)
    assert reached & running.find_children("cully.shared.wire") == {
        "cully.shared.wire.call",
        "cully.shared.wire.routes",
    }
