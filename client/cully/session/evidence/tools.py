"""The tools that check, the wrappers that start them, and what their options mean. Every command imports this."""


def _kinds(**names: str) -> dict[str, str]:
    return {name.strip(): kind for kind, listed in names.items() for name in listed.split(",")}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TOOLS = _kinds(
    test="pytest, unittest, manage.py test, tox, nox, jest, vitest, mocha, ava, playwright test, cypress run,"
    "node --test, bun test, deno test, ng test, go test, gotestsum, cargo test, cargo nextest run, rspec, rails test,"
    "phpunit, pest, artisan test, dotnet test, swift test, mix test, ctest, bazel test, dart test, flutter test,"
    "zig test, stack test, cabal test, bats",
    lint="ruff check, flake8, pylint, bandit, eslint, oxlint, stylelint, biome check, biome lint, biome ci, deno lint,"
    "next lint, ng lint, go vet, golangci-lint run, staticcheck, cargo clippy, rubocop, phpcs, swiftlint, mix credo,"
    "shellcheck, hadolint, yamllint, actionlint, pre-commit run, terraform validate, dart analyze, flutter analyze",
    type="mypy, pyright, basedpyright, ty check, pyrefly check, tsc, vue-tsc, svelte-check, deno check, cargo check,"
    "phpstan, psalm, srb tc, mix dialyzer",
    build="go build, cargo build, dotnet build, swift build, mix compile, bazel build, cmake --build, zig build,"
    "vite build, next build, ng build, uv build, poetry build, docker build, mkdocs build, stack build, cabal build",
)
SAME_AS = {
    "py.test": "pytest",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "gmake": "make",
    "bazelisk": "bazel",
    "nodejs": "node",
}

PACKAGE_MANAGERS = _words("npm pnpm yarn bun")
TASK_RUNNERS = _words("make just task rake gradle mvn sbt composer turbo poe")
"""What their tasks run is not known, so a task's name gives its kind."""
TASK_KINDS = _kinds(
    test="test, tests, spec, e2e, check, verify, pytest",
    lint="lint, eslint, vet, clippy",
    type="typecheck, types, type, tsc, mypy",
    build="build, compile, assemble, package, all",
)
NOT_A_CHECK_TASK = _words(
    "watch dev serve ui fmt format prettier clean setup install deps update up down gen generate debug db data"
)
JAVASCRIPT = _words("jest vitest mocha ava playwright cypress node bun ng next eslint oxlint biome tsc vue-tsc vite")

WRAPPERS = frozenset(
    _kinds(
        wrapper="uv run, uv tool run, uvx, poetry run, pipenv run, pdm run, hatch run, pipx run, pixi run, conda run,"
        "coverage run, npx, bunx, pnpx, npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x, bundle exec,"
        "env, time, nice, timeout, nohup, cross-env, xvfb-run, python, php"
    )
)
WRAPPER_VALUES = _words(
    "--with --python -p --extra --group --only-group --package --project --directory --from --env-file --source"
    " -n -k -s -u -W -X"
)
ELSEWHERE = _words("docker docker-compose podman kubectl ssh sudo xargs watch parallel nix devbox mise direnv dotenv")
"""They may run a check on other files, several times or not at all."""
SHELLS = _words("sh bash zsh dash")

NOT_A_RUN = _words(
    "--help -h --version --collect-only --co --fixtures --markers --setup-plan --setup-only --watch --watchAll"
    " --looponfail --ui --list --listTests --list-tests -list --dry-run --just-print --no-run --init --showConfig"
    " --show-config --print-config --show-files --show-settings --exit-zero --if-present --fix-only --add-noqa"
    " --passWithNoTests --ignore-errors --notest --ignore-scripts --continuous --fail-never"
)
"""With one of these, success says nothing of the code."""
NOT_A_RUN_FOR = {
    "make": _words("-n -q -t -i -v -p"),
    "just": _words("-n -l -s --show"),
    "task": _words("-n -l -w --dry"),
    "gradle": _words("-m -t -v"),
    "mvn": _words("-v -fn"),
    "tsc": _words("-w -v"),
    "vitest": _words("watch dev list init bench -w -v"),
    "jest": _words("-v --clearCache"),
    **dict.fromkeys(
        _words("npm eslint stylelint vue-tsc rspec rubocop psalm bats hadolint yamllint"),
        _words("-v"),  # their version
    ),
    "mocha": _words("-w -V"),
    "go test": _words("-c -n"),
    "ctest": _words("-N"),
    "tox": _words("list -l -a"),
    "nox": _words("-l"),
    "pytest": _words("-V -f"),
    "mypy": _words("-V"),
}
REWRITES = _words("--fix --write --unsafe-fixes --autocorrect -a -A -u --updateSnapshot --update --snapshot-update")
REWRITING_TASK = _words("fmt format prettier write gen generate codegen update")

QUIET_FLAGS = _words(
    "-q -qq -v -vv -vvv --quiet --verbose --silent --no-header --no-color --color --colors --noEmit --pretty --ci --run"
    " --runInBand --no-cache --nocapture --no-fail-fast --locked --frozen --offline --no-daemon --batch-mode --bail"
    " --no-print-directory --disable-warnings --output-on-failure --show-error-codes --no-error-summary --no-progress"
    " --exitfirst --showlocals --no-sync --no-coverage --no-cov --watch=false --watchAll=false --yes --"
)
QUIET_VALUES = _words(
    "--tb --maxfail --durations --reporter --output-format --color --junitxml --timeout -timeout -count --jobs -j"
    " --maxWorkers --test-threads --console --cov-report"
)
QUIET_FOR = {"pytest": "xsvql", "make": "sk", "mvn": "Bq", "npm": "s"}
"""Letters that change only what is printed, or when a failing run stops."""
FILTERS = {
    "pytest": _words("-k --deselect --ignore --lf --last-failed"),
    "unittest": _words("-k"),
    "jest": _words("-t --testNamePattern --testPathPattern"),
    "vitest": _words("-t --testNamePattern"),
    "mocha": _words("-g --grep"),
    "playwright test": _words("-g --grep"),
    "go test": _words("-run"),
    "rspec": _words("-e --example"),
    "phpunit": _words("--filter"),
    "dotnet test": _words("--filter"),
    "gradle test": _words("--tests"),
    "mvn test": _words("-Dtest"),
    "ctest": _words("-R"),
}
"""Options that only leave tests out. Any option not listed here makes a check of its own."""
FOLDER_OPTIONS = {"make": ("-C", "--directory"), "npm": ("--prefix", "-C", "--dir", "--cwd"), "uv": ("--directory",)}
QUIET_VARIABLES = _words("CI NO_COLOR FORCE_COLOR TERM PATH RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE")
NARROWING_VARIABLES = ("ADDOPTS", "FLAGS", "SKIP", "FILTER", "SPEC", "TEST", "ARGS", "ONLY", "GREP", "TOXENV")

PROGRAMS = {name.partition(" ")[0] for name in TOOLS} | PACKAGE_MANAGERS | TASK_RUNNERS | set(SAME_AS)
