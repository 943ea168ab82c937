"""The time to the first token through `cully gateway`, beside a direct call plus one recall in the same run."""

import itertools
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import openai

from benchmarks.hardware import hardware
from cully.gateway.memory import RECALL_CHARS
from cully.shared.quoting import CLOSING
from harness.chat_provider import ANSWER, Provider, events
from harness.machines import Machine
from harness.servers import Member, Server, wait_for

ROUNDS, WARM_UP = 100, 5
ALLOWANCE_MS = 10
PROJECT = "github.com/acme/shop"
PARTS = ("refund", "invoice", "checkout", "search", "login", "export", "shipping", "coupon", "catalog", "email")
JOBS = ("webhooks", "imports", "reports", "requests", "migrations", "uploads", "alerts", "backups", "tests", "builds")
FACTS = ("are retried {} times", "time out after {} seconds", "run on {} workers")
EARLIER_TURNS = {"One message": 0, "A chat of 200 kB": 100}
KINDS = ("direct", "recall", "gateway")


@contextmanager
def running_gateway(machine: Machine, upstream: str) -> Iterator[str]:
    command = [machine.command, "gateway", "--upstream", upstream, "--port", "0", "--project", PROJECT]
    with subprocess.Popen(command, env=machine.environment, stdout=subprocess.PIPE, text=True) as gateway:
        try:
            yield next(found[1] for line in gateway.stdout if (found := re.match(r"Base URL.*: (\S+)", line)))
        finally:
            gateway.terminate()
            gateway.communicate()


def first_token(client: openai.OpenAI, messages: list[dict[str, str]]) -> float:
    # `post` skips the client's checks of each message, which would drown what is measured in a long chat.
    body, chunk = {"model": "scripted", "stream": True, "messages": messages}, openai.types.chat.ChatCompletionChunk
    started = time.perf_counter()
    stream = client.post("/chat/completions", body=body, cast_to=chunk, stream=True, stream_cls=openai.Stream[chunk])
    next(stream)
    milliseconds = (time.perf_counter() - started) * 1000
    list(stream)
    return milliseconds


def one_recall(agent: Member, query: str) -> float:
    started = time.perf_counter()
    agent.context(PROJECT, query, max_chars=RECALL_CHARS)
    return (time.perf_counter() - started) * 1000


def measure(agent: Member, provider: Provider, gateway_url: str, earlier_turns: int) -> dict[str, list[float]]:
    direct, through = (openai.OpenAI(base_url=url, api_key="unused") for url in (f"{provider.url}/v1", gateway_url))
    earlier = [{"role": role, "content": ANSWER * 9} for role in ("user", "assistant")] * earlier_turns
    chance, times = random.Random(earlier_turns), {kind: [] for kind in KINDS}
    for number in range(WARM_UP + ROUNDS):
        subject = f"{chance.choice(PARTS)} {chance.choice(JOBS)}"
        for kind in chance.sample(KINDS, len(KINDS)):
            # No query comes twice, so that no call gains from a cache that another has filled.
            query = f"How often are {subject} retried in build {chance.randrange(10**6)}?"
            messages = [*earlier, {"role": "user", "content": query}]
            if kind == "recall":
                milliseconds = one_recall(agent, query)
            else:
                milliseconds = first_token(direct if kind == "direct" else through, messages)
            if kind == "gateway":
                if CLOSING.encode() not in provider.calls[-1].body:
                    sys.exit(f"The gateway added no recall, so its time means nothing: {query}")
                wait_until_kept(agent, query)
            if number >= WARM_UP:
                times[kind].append(milliseconds)
            provider.calls.clear()
            # Whichever call comes next starts after the same quiet moment.
            time.sleep(0.02)
    return times


def wait_until_kept(agent: Member, prompt: str) -> None:
    """As between a person's turns. Otherwise indexing would slow whichever call came next."""
    latest = {"project": PROJECT, "type": "turn", "limit": 1}
    wait_for(lambda: prompt in [note["task"] for note in agent.call("GET", "/notes", params=latest)["notes"]], "a turn")
    wait_for(lambda: not agent.call("GET", "/status")["pending_index"], "the indexer")


def report(results: dict[str, dict[str, list[float]]]) -> None:
    print(f"{hardware()}. Milliseconds to the first token: median (95th percentile) of {ROUNDS}.\n")
    print(f"| Request | Direct | One recall | Through the gateway | Direct + recall + {ALLOWANCE_MS} | Its own share |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, times in results.items():
        median = {kind: statistics.median(times[kind]) for kind in KINDS}
        cells = [f"{median[kind]:.1f} ({statistics.quantiles(times[kind], n=20)[-1]:.1f})" for kind in KINDS]
        floor = median["direct"] + median["recall"]
        own = median["gateway"] - floor
        verdict = " MISSED" if own > ALLOWANCE_MS else ""
        print(f"| {name} | {' | '.join(cells)} | {floor + ALLOWANCE_MS:.1f} | {own:.1f}{verdict} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        # Each answer is new: one that repeats a recalled note is not captured.
        numbers = itertools.count()
        provider.script = lambda call: call.stream(events(f"Answer {next(numbers)}. {ANSWER}"))
        server = Server(Path(folder, "server"))
        try:
            server.start()
            summaries = (f"{part} {job} {fact.format(7)}" for part in PARTS for job in JOBS for fact in FACTS)
            server.admin.import_notes(PROJECT, [{"summary": summary} for summary in summaries])
            server.wait_indexed()
            member, machine = server.add_member(), Machine(Path(folder, "machine"))
            machine.login(member)
            agent = member.with_agent_token()
            with running_gateway(machine, provider.url) as url:
                report({name: measure(agent, provider, url, turns) for name, turns in EARLIER_TURNS.items()})
        finally:
            server.stop()


if __name__ == "__main__":
    main()
