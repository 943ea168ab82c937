import os
import secrets

import pytest

from harness.postgres import running_postgres
from harness.servers import Server


@pytest.fixture(autouse=True)
def cully_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own Cully."""
    for name in [name for name in os.environ if name.startswith("CULLY_")]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home") / "cully"
    monkeypatch.setenv("CULLY_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with running_postgres(tmp_path_factory.mktemp("postgres")) as running:
        yield running


@pytest.fixture(scope="session")
def server(postgres, tmp_path_factory):
    """Shared by most tests, which keep apart by having their own project and members."""
    shared = Server(tmp_path_factory.mktemp("server"), postgres.new_database(), warm=True)
    try:
        yield shared.start()
    finally:
        shared.stop()


@pytest.fixture
def new_server(postgres, tmp_path_factory):
    """Makes servers that are not started yet, each on an empty database unless one is given."""
    made = []

    def make(database_url=None, *, embedded=False, **settings):
        url = None if embedded else database_url or postgres.new_database()
        made.append(Server(tmp_path_factory.mktemp("server"), url, **({"warm": not embedded} | settings)))
        return made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def start_server(new_server):
    return lambda *arguments, **settings: new_server(*arguments, **settings).start()


@pytest.fixture
def fresh_server(start_server):
    return start_server()


@pytest.fixture
def project():
    return f"github.com/acme/shop-{secrets.token_hex(4)}"


@pytest.fixture
def ana(server):
    return server.add_member()


@pytest.fixture
def ben(server):
    return server.add_member()
