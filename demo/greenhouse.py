"""A month of work on the software of a greenhouse on the Moon. All of it is made up."""

import random
from datetime import UTC, datetime, timedelta
from typing import Any

from harness.hook_calls import Session
from harness.servers import Member, Server

PROJECT = "example.com/moonbase/greenhouse"
_CARDS = [
    (
        "rule",
        "Never open a valve without reading its pressure first",
        "A closed line can hold 4 bar. Call `read_pressure()` and refuse above `MAX_BAR`.",
        ["pumps/**"],
    ),
    (
        "rule",
        "Database migrations must be reversible",
        "Every migration has a `downgrade()`. The rover syncs twice a day, and may be **one version behind**.",
        [],
    ),
    ("style", "Store every timestamp in UTC, and convert to lunar time only for display", None, []),
    (
        "pattern",
        "Sensor drivers return a Reading, never a bare number",
        "A `Reading` has the value, its unit and its age. Callers treat one older than 30 seconds as missing.",
        ["sensors/**"],
    ),
    (
        "skill",
        "Release the firmware to one bay before all",
        "1. Run `make flash BAY=3`.\n2. Watch humidity for an hour.\n3. Run `make flash BAY=all`.",
        [],
    ),
    (
        "rule",
        "Run the light-cycle tests with a frozen clock",
        "Use the `lunar_clock` fixture. A real clock crosses dusk once a month, and the tests fail.",
        [],
    ),
]
_CANDIDATES = [
    ("rule", "Store every timestamp in lunar time, and convert to UTC only for display", None),
    (
        "rule",
        "Check the pressure of a line before any valve on it is opened or closed",
        "Closing under load hammers the pipe, so the check applies to `close()` too.",
    ),
    (
        "pattern",
        "Retry a radio message three times, then queue it for the next pass",
        "The relay is out of sight for 40 minutes of each orbit.",
    ),
    (
        "lesson",
        "The CO2 sensor reads high for 90 seconds after power-up",
        "Discard its readings until `warmed_up` is true.",
    ),
]
_CHORES = [
    "Calibrated the {} sensor of bay {}",
    "Added a test for the {} alarm of bay {}",
    "Smoothed the {} readings of bay {}",
]
_MEASURES = ["humidity", "CO2", "soil moisture", "light", "temperature", "nutrient"]


def fill(server: Server) -> Member:
    """Answers the admin who has sessions of their own."""
    admin = server.add_member("admin", "Demo Commander")
    botanist, engineer = (server.add_member(name=f"Demo {name}") for name in ("Botanist", "Engineer"))
    for kind, summary, text, paths in _CARDS:
        admin.save(PROJECT, summary, type=kind, approach=text, paths=paths, date=_ago(days=40))
    admin.save("global", "Write commit subjects in the imperative", type="style", pinned=True, date=_ago(days=40))
    _a_month_of_chores([admin, botanist, engineer])
    _the_meeting(botanist)
    server.wait_indexed()
    _the_last_days(admin, botanist, engineer)
    agent = engineer.with_agent_token()
    for kind, summary, text in _CANDIDATES:
        agent.save(PROJECT, summary, type=kind, approach=text)
    server.wait_indexed()
    _backdate(server)
    return admin


def _backdate(server: Server) -> None:
    """A note can be given its date, but the server's own clock stamps sessions and deliveries."""
    server.sql("UPDATE notes SET created_at = date")
    server.sql(
        """UPDATE sessions SET started_at = first - interval '25 minutes', seen_at = last
           FROM (SELECT session_ref, min(date) AS first, max(date) AS last FROM notes GROUP BY 1) saved
           WHERE session_ref = ref"""
    )
    server.sql("UPDATE deliveries SET at = started_at FROM sessions WHERE session_ref = ref")


def _ago(**time: float) -> str:
    return (datetime.now(UTC) - timedelta(**time)).isoformat()


def _a_month_of_chores(members: list[Member]) -> None:
    chance = random.Random(4)
    chores = [chore.format(measure, bay) for chore in _CHORES for measure in _MEASURES for bay in (1, 2, 3)]
    chance.shuffle(chores)
    ages = sorted((chance.triangular(1.4, 29.5, 3) for _ in chores), reverse=True)
    for summary, days in zip(chores, ages, strict=True):
        agent = chance.choices(["claude-code", "codex", "cursor"], [5, 4, 2])[0]
        branch = f"bay-{summary[-1]}"
        session = Session(chance.choice(members), PROJECT, agent, branch=branch)
        session.brief()
        session.save(summary, date=_ago(days=days), done=True)


def _the_meeting(member: Member) -> None:
    def day(days: int) -> str:
        return _ago(days=-days)[:10]

    items = [
        {
            "type": "decision",
            "summary": "Water by soil moisture, not by a timer",
            "detail": "The timer drowned the basil twice.",
        },
        {"type": "decision", "summary": "Keep 14 days of readings on the base, and the rest on Earth"},
        {
            "type": "action",
            "summary": "Order two spare pump seals for the next supply flight",
            "people": ["Demo Commander"],
            "due": day(-1),
        },
        {
            "type": "action",
            "summary": "Write the runbook for a stuck valve",
            "people": ["Demo Engineer"],
            "due": day(4),
        },
        {"type": "blocker", "summary": "Bay 2 has no power for its lamps during the lunar night"},
    ]
    summary = "Weekly greenhouse meeting: watering, storage and spares"
    capture = {"project": PROJECT, "source": "meeting", "date": _ago(days=3), "summary": summary, "items": items}
    member.call("POST", "/conversations", json=capture)


def _the_last_days(admin: Member, botanist: Member, engineer: Member) -> None:
    first = Session(engineer, PROJECT, "codex", branch="moisture-watering", commit="4f1c2ab", files=["pumps/plan.py"])
    first.brief()
    begun = _hand_off(
        *(first, 30, "Watering now follows soil moisture in bay 1", ("pytest tests/pumps", "passed", "observed")),
        task="Water every bay by its soil moisture.",
        next_step="Do the same for bays 2 and 3, which share a pump",
    )
    second = Session(botanist, PROJECT, "cursor", branch="night-lamps", commit="9be07d3", files=["lamps/cycle.py"])
    second.brief()
    _hand_off(
        *(second, 7, "Lamps dim in steps as the batteries drain", ("make test", "passed", "stale")),
        task="Keep the lamps on through the lunar night.",
        blocker="The battery simulator does not model the cold",
    )
    files = ["pumps/plan.py", "pumps/queue.py"]
    third = Session(admin, PROJECT, "claude-code", branch="moisture-watering", commit="c83d5e1", files=files)
    third.brief()
    _hand_off(
        *(third, 3, "Bays 2 and 3 take turns at the shared pump", ("pytest tests/pumps", "passed", "contradicted")),
        continues=begun["id"],
    )
    third.prompt(query="Add a column for the pump's turn to the database, with a migration", paths=files)
    note = _hand_off(
        *(third, 1, "The pump queue no longer starves bay 3", ("pytest tests/pumps", "passed", "observed")),
        task="Let two bays share one pump without either drying out.",
        approach="The driest bay went first, so bay 3 never did.\n\n- A bay's wait now adds to its priority.\n"
        "- A strict rota did not work: it watered wet soil.",
        next_step="Flash bay 3 and watch it",
        tags=["watering"],
    )
    admin.change(note, next_step="Flash bay 3, watch its humidity for an hour, then merge")


def _hand_off(session: Session, hours: int, summary: str, check: tuple[str, str, str], **fields: object) -> Any:
    session.saw(summary, check)
    return session.save(summary, date=_ago(hours=hours), checks=[{"command": check[0], "result": check[1]}], **fields)
