import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.session.evidence.prefilter import may_hold_a_check
from cully.session.evidence.recognition import checks_in
from cully.session.evidence.shell import steps_in

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

# A line, then its tool. The line's exit code is the check's own.
CHECKS = {
    "test": """
        pytest => pytest
        pytest -xvs tests/test_cart.py::test_total => pytest
        python3.12 -m pytest -q --tb=short => pytest
        .venv/bin/pytest -k "refund and not slow" => pytest
        uv run --frozen --with pytest-cov pytest => pytest
        poetry run pytest 2>&1 => pytest
        coverage run -m pytest => pytest
        CI=1 DATABASE_URL=postgres://localhost/test pytest => pytest
        env TZ=UTC timeout 300 pytest => pytest
        cd api && uv run pytest => pytest
        (cd api && pytest) => pytest
        cd web && npm test && cd .. => npm test
        bash -lc 'cd api && pytest -q' => pytest
        pytest > /tmp/out.log 2>&1 => pytest
        pytest && echo OK => pytest
        git status; pytest => pytest
        pytest  # the whole suite => pytest
        set -o pipefail; pytest | tail -20 => pytest
        python -m unittest discover => unittest
        python manage.py test orders => manage.py test
        tox -e py312 => tox
        nox -s tests => nox
        npm test => npm test
        npm t => npm test
        npm run test:unit -- --runInBand => npm test:unit
        pnpm --filter web test => npm test
        yarn test => npm test
        yarn jest src/cart => jest
        npx --yes jest@29 --ci => jest
        pnpm exec vitest run => vitest
        npx playwright test --project=chromium => playwright test
        node --test => node --test
        bun test => bun test
        deno test -A => deno test
        go test ./... => go test
        go test -race -run TestRefund ./billing => go test
        cargo test --workspace => cargo test
        cargo +nightly nextest run => cargo nextest run
        bundle exec rspec spec/models => rspec
        bin/rails test => rails test
        vendor/bin/phpunit --filter Cart => phpunit
        php artisan test => artisan test
        ./gradlew :app:test --no-daemon => gradle :app:test
        ./mvnw -B clean verify => mvn verify
        dotnet test => dotnet test
        swift test => swift test
        mix test => mix test
        ctest --output-on-failure => ctest
        bazel test //... => bazel test
        flutter test => flutter test
        make test => make test
        make -j 8 -C api check => make check
        just test => just test
        ./scripts/test.sh => scripts/test.sh
        bash run_tests.sh => run_tests.sh
    """,
    "lint": """
        ruff check . => ruff check
        uvx ruff check --fix src => ruff check
        flake8 src => flake8
        npx eslint . --max-warnings 0 => eslint
        npm run lint => npm lint
        pnpm biome check => biome check
        go vet ./... => go vet
        golangci-lint run => golangci-lint run
        cargo clippy --all-targets -- -D warnings => cargo clippy
        bundle exec rubocop => rubocop
        shellcheck scripts/*.sh => shellcheck
        pre-commit run --all-files => pre-commit run
    """,
    "type": """
        uv run mypy --strict src => mypy
        pyright => pyright
        npx tsc --noEmit -p tsconfig.json => tsc
        yarn typecheck => npm typecheck
        npm run check-types => npm check-types
        cargo check => cargo check
        vendor/bin/phpstan analyse => phpstan
    """,
    "build": """
        make => make
        npm run build => npm build
        go build ./... => go build
        cargo build --release => cargo build
        cmake --build build => cmake --build
        mvn clean install => mvn install
        docker build -t shop . => docker build
    """,
}
HIDDEN = """
    pytest | tail -20
    pytest 2>&1 | tee test.log
    npm test |& grep -i fail
    pytest || true
    pytest || echo failed
    make test; echo "exit $?"
    cargo test &
    nohup npm test > out.log 2>&1 &
    ! pytest
    if pytest; then echo ok; fi
    for n in 1 2 3; do pytest; done
    echo "$(pytest -q)"
    test -f done || pytest
    bash -c 'pytest | cat'
    (pytest; true)
    trap 'exit 0' EXIT; pytest
    set -o pipefail; set +o pipefail; pytest | tail
    docker compose exec api pytest
"""
NO_CHECKS = """
    ruff format .
    ruff format --check .
    black --check .
    npx prettier --check .
    cargo fmt --check
    gofmt -l .
    make fmt
    npm run format:check
    npm run test:watch
    npm install --save-dev jest
    pip install pytest
    uv add --dev mypy
    pytest --version
    pytest --collect-only -q
    rspec -v
    npm test -v
    make -n test
    cargo test --no-run
    tsc --watch
    ruff check --exit-zero
    echo pytest
    which pytest
    grep -rn "make test" docs
    git commit -m "Make pytest pass; npm test too"
    cat pytest.ini
    test -f app.py
    python -c "import pytest"
    go run ./cmd/test
    ./deploy.sh
    # pytest
    pytest "unclosed
"""


def lines(text):
    return [line.strip() for line in text.strip().split("\n")]


def results(line, exit_code):
    return [run.result for run in checks_in(line, exit_code)]


@pytest.mark.parametrize(
    ("kind", "line", "tool"), [(kind, *row.split(" => ")) for kind, rows in CHECKS.items() for row in lines(rows)]
)
def test_a_check_is_recognised_with_its_result(kind, line, tool):
    assert may_hold_a_check(line, "/")
    for code, result in ((0, "passed"), (1, "failed"), (None, None), (137, None)):
        assert [(run.kind, run.tool, run.result) for run in checks_in(line, code)] == [(kind, tool, result)]


@pytest.mark.parametrize("line", lines(HIDDEN))
def test_a_hidden_exit_code_gives_no_result(line):
    assert results(line, 0) == results(line, 1) == [None]


@pytest.mark.parametrize("line", [*lines(NO_CHECKS), "cat > run.txt <<'EOF'\nit's\npytest\nEOF"])
def test_other_commands_are_no_checks(line):
    assert checks_in(line, 0) == []


@pytest.mark.parametrize(
    "line", ["ruff check && pytest", "npm ci && npm test", "pytest && git push", "pytest && cd web", "tsc && . ./env"]
)
def test_a_chain_that_passed_vouches_for_each_and_one_that_failed_blames_none(line):
    assert (set(results(line, 0)), set(results(line, 1))) == ({"passed"}, {None})


def test_pytest_that_selected_nothing_has_not_failed():
    assert results("pytest -k typo", 5) == results("pytest missing.py", 4) == [None]


@seeded
@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=8), max_size=5))
def test_quoted_text_stays_one_word_whatever_it_holds(words):
    steps, _ = steps_in(shlex.join(["echo", *words]), 0)
    assert [step.words for step in steps] == [["echo", *words]]


PIECES = "pytest npm test make -C cd .. ~ bash -c uv run if then ! A=1 && || | ; & ( ) $( ` ' \" \\ << > # -k \0"


@settings(seeded, max_examples=500)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=12), st.sampled_from([" ", " ", ""]))
def test_no_line_breaks_recognition_or_has_a_result_without_an_exit_code(pieces, space):
    line = space.join(pieces)
    assert set(results(line, None)) <= {None}
    assert "failed" not in results(line, 0)
    assert "passed" not in results(line, 1)


def joined(parts):
    return st.tuples(parts, st.sampled_from([" && ", " && ", " || ", " | ", "; ", "\n"]), parts).map("".join)


SCRIPTS = st.recursive(
    st.sampled_from(["pytest", "mypy", "tsc", "true", "false", "echo hi"]),
    lambda parts: joined(parts) | parts.map("( {} )".format) | parts.map("( ! ( {} ) )".format),
    max_leaves=5,
)


@seeded
@given(st.sampled_from(["", "set -e; ", "set -o pipefail; "]), SCRIPTS, st.tuples(*[st.integers(0, 1)] * 3))
def test_a_known_result_is_what_happened_in_a_real_shell(options, script, codes):
    tools = dict(zip(("pytest", "mypy", "tsc"), codes, strict=True))
    stand_ins = "".join(f"{tool}() {{ echo {tool}:{code} >&2; return {code}; }}\n" for tool, code in tools.items())
    done = subprocess.run(["bash", "-c", stand_ins + options + script], capture_output=True, text=True, check=False)
    for run in checks_in(options + script, done.returncode):
        if run.result:
            assert f"{run.tool}:{int(run.result == 'failed')}" in done.stderr
