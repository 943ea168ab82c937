"""What `claude` and `codex` have in common as providers: a child in an empty folder, which cannot outlive its call."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from cully.llm.errors import Halted, TryLater
from cully.llm.keys import Vendor
from cully.llm.options import ModelOptions
from cully.llm.prices import Prices
from cully.llm.provider import REASONING_TOKENS, Question, Reply, chosen_models, excerpt, failure, timed_out
from cully.llm.providers import guard
from cully.shared.errors import CullyError

# The program's own words around ours.
ADDED_TOKENS = 4_000
_MOST_OUTPUT_BYTES = 4_000_000
# The guard's deadline is for a worker that is suspended. One that runs acts first.
_GUARD_GRACE_SECONDS = 1
# A worker that a hook started has these from the user's session.
_SESSION_VARIABLES = re.compile(
    r"CULLY_(?!HOME$)|CLAUDECODE$|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT)$|CLAUDE_(PROJECT_DIR|ENV_FILE)$"
    r"|CODEX_THREAD_ID$|GIT_|(OLD)?PWD$"
)
_SIGNED_OUT = re.compile(r"(?i)not logged in|/login|log ?(in|out)\b|sign in|environment variable|api key")


@dataclass(frozen=True)
class Ended:
    code: int
    output: str
    errors: str

    def objects(self) -> Iterator[dict[str, Any]]:
        """The lines of output that are JSON objects."""
        for line in self.output.split("\n"):
            with suppress(ValueError):
                if isinstance(value := json.loads(line), dict):
                    yield value


@dataclass(frozen=True)
class Scratch:
    """One call's folder, and the moment at which it has taken too long."""

    folder: Path
    deadline: float

    def file(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, encoding="utf-8")
        return str(self.folder / name)


class Program(ABC):
    name: str
    vendor: Vendor
    usual_models: tuple[str, str]
    sign_in_fix: str

    def __init__(self, options: ModelOptions) -> None:
        path = shutil.which(self.name)
        if path is None:
            raise Halted(f"`{self.name}` is not on PATH.", "Install it, or name another provider in the setting llm.")
        self._path = os.path.abspath(path)
        self._who = f"`{self.name}`"
        self._timeout = options.timeout
        self._prices = Prices(options, self.vendor.url)
        self.model, self.strong_model = chosen_models(options, self.usual_models)
        self.destination = f"the provider that your {self._who} is signed in to (model {self.model})"

    def worst_case(self, model: str, question: Question) -> float:
        read, written = question.most_input_tokens + ADDED_TOKENS, question.max_tokens + REASONING_TOKENS
        return self._prices.cost(model, read, written)

    def call(self, model: str, question: Question) -> Reply:
        with TemporaryDirectory(prefix="cully-model-", ignore_cleanup_errors=True) as folder:
            Path(folder, "empty").mkdir()
            return self._ask(Scratch(Path(folder), time.monotonic() + self._timeout), model, question)

    @abstractmethod
    def _ask(self, scratch: Scratch, model: str, question: Question) -> Reply: ...

    def _run(
        self, scratch: Scratch, arguments: Sequence[str], text: str = "", variables: Mapping[str, str] = {}
    ) -> Ended:
        """The text goes by stdin, since any user of the machine can read a command line."""
        inherited = {name: value for name, value in os.environ.items() if not _SESSION_VARIABLES.match(name)}
        seconds = scratch.deadline - time.monotonic()
        guarded = [guard.__file__, str(os.getpid()), str(seconds + _GUARD_GRACE_SECONDS), str(scratch.folder)]
        # Files, since a pipe would stay open for as long as any stray grandchild.
        with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
            given.write(text.encode())
            given.seek(0)
            with subprocess.Popen(
                [sys.executable, "-I", "-S", *guarded, self._path, *arguments],
                cwd=scratch.folder / "empty",
                env={**inherited, **variables, "CULLY_DISABLE": "1"},
                stdin=given,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            ) as child:
                try:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(seconds)
                finally:
                    guard.end_group(child.pid)
            if child.returncode and time.monotonic() >= scratch.deadline:
                raise timed_out(self._who, self._timeout)
            output.seek(0)
            errors.seek(0)
            texts = (file.read(_MOST_OUTPUT_BYTES).decode(errors="replace") for file in (output, errors))
            return Ended(child.returncode, *texts)

    def _failed(self, status: int | None, words: str) -> CullyError:
        """The program ran, and reports that its request failed."""
        if status:
            return failure(self._who, status, words, self.sign_in_fix)
        if _SIGNED_OUT.search(words):
            return Halted(f"{self._who} is not signed in: {excerpt(words)}", self.sign_in_fix)
        if not isinstance(error := failure(self._who, 400, words, self.sign_in_fix), Halted):
            return error
        return TryLater(f"{self._who} failed: {excerpt(words)}", "Try again later.")

    def _broken(self, ended: Ended) -> Halted:
        """The program ended before it asked anything."""
        lines = [line for line in ended.errors.splitlines() if line.strip() and not line.startswith("WARNING")]
        return Halted(
            f"{self._who} ended with code {ended.code} and no answer: {excerpt(' '.join(lines))}",
            f"Update {self._who}, and see that it works in a terminal.",
        )
