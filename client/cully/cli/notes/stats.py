"""`cully stats`."""

import sys
from typing import Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json, Project, chosen_project
from cully.cli.output import counted
from cully.remote.api import Api
from cully.shared.text import shorten
from cully.shared.wire import routes
from cully.shared.wire.stats import Cards, CardUse, EstimatedTokens, Given, Injected, Stats, StatsQuery

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 46
_LABEL_WIDTH = 15
_SUMMARY_CHARS = 120


def register(app: typer.Typer) -> None:
    app.command()(stats)


def stats(
    project: Project = None,
    team: Annotated[bool, typer.Option("--team", help="Everyone, in every project that you may see.")] = False,
    me: Annotated[bool, typer.Option("--me", help="Only you: in every project, unless --project names one.")] = False,
    days: Annotated[int, typer.Option(help="Whole days, today included.")] = 30,
    limit: Annotated[int, typer.Option(help="The most cards in each list.")] = 5,
    as_json: Json = False,
) -> None:
    """Count handoffs, the tokens given and the use of cards.

    Token counts are estimates from the length of the text. They are not billed tokens.

    A continuation is a handoff that joined another session's thread. Given tokens are the briefs and pushes of sessions
    and their subagents, and fetched tokens are the notes that agents asked for with a tool.

    Only the notes and projects that you may see are counted, so two members can get different totals. Sessions are
    kept for 90 days unless the team sets `activity_days`. The counts of cards in force, waiting, never given and
    voted unhelpful are as of now, whatever --days and --me say.
    """
    if team and (me or project is not None):
        raise typer.BadParameter("--team is everyone in every project, so it takes neither --me nor --project.")
    place = project if team or me else chosen_project(project)
    with Api() as api:
        figures = api.call(routes.get_stats(StatsQuery(project=place, mine=me, days=days, limit=limit)))
    if as_json:
        output.as_json(figures)
        return
    whose = f"{'You' if me else 'The team'} in {figures['project'] or 'every project'}"
    output.say(f"  {counted(figures['days'], 'day')} from {figures['since']}\n", label=whose, color="cyan")
    _show_work(figures)
    _show_tokens(figures["estimated_tokens"], figures["injected"])
    _show_cards(figures["cards"])
    output.remark(*figures["notices"])


def _show_work(figures: Stats) -> None:
    handoffs, continued = figures["handoffs"], figures["continuations"]
    if handoffs["total"]:
        agents = ", ".join(
            f"{'no agent' if name == 'none' else name} {n:,}" for name, n in handoffs["by_agent"].items()
        )
        chart = [_chart([day["total"] for day in handoffs["by_day"]])] if sys.stdout.isatty() else []
        _row("Handoffs", f"{handoffs['total']:,} saved: {agents}", *chart)
    else:
        _row("Handoffs", 'none. Agents save them after real work, and so does `cully log "..."`.')
    _row("Sessions", f"{figures['sessions']:,}" if figures["sessions"] else "none. `cully setup` connects your agents.")
    _row(
        "Continuations",
        f"{counted(continued['total'], 'handoff')} took up another session's thread",
        f"{continued['across_agents']:,} across agents, {continued['across_people']:,} across people",
    )


def _show_tokens(tokens: EstimatedTokens, injected: Injected) -> None:
    def part(given: Given, moment: str, unit: str = "note") -> tuple[int, str]:
        counts = f": {counted(given['times'], unit)} to {counted(given['sessions'], 'session')}"
        return given["tokens"], f"  {moment}{counts if given['times'] else ''}"

    lines = [
        (tokens["injected"], "given in briefs and pushes"),
        part(injected["brief"], "in briefs"),
        part(injected["prompt"], "at a prompt"),
        part(injected["file"], "at a file"),
        part(injected["overlap"], "about overlapping edits", "warning"),
        *([part(injected["successor"], "in place of outdated notes")] if injected["successor"]["times"] else []),
        *([part(injected["handed"], "about work that was handed over")] if injected["handed"]["times"] else []),
        (tokens["injected_cards"], "of all those were the text of cards"),
        (tokens["every_card"], "if every session had loaded every card"),
        (tokens["fetched"], "fetched by agents with tools"),
    ]
    width = max(len(f"{count:,}") for count, _ in lines)
    output.say()
    figures = (f"{count:>{width},} {text}" for count, text in lines)
    _row("Tokens", "estimated from the text's length; not billed tokens", *figures)


def _show_cards(cards: Cards) -> None:
    health = cards["health"]
    lines = [
        f"{health['in_force']:,} in force: {health['never_delivered']:,} never given, "
        f"{health['voted_unhelpful']:,} voted unhelpful"
        if health["in_force"]
        else "none in force. `cully cards import .` reads your instruction files."
    ]
    if health["waiting"]:
        lines.append(f"{health['waiting']:,} waiting for `cully review`")
    output.say()
    _row("Cards", *lines)
    for title, listed, total in (
        ("Most given", cards["most_delivered"], 0),
        ("Never given", cards["never_delivered"], health["never_delivered"]),
        ("Voted unhelpful", cards["voted_unhelpful"], health["voted_unhelpful"]),
    ):
        if listed:
            more = f" ({len(listed)} of {total:,})" if total > len(listed) else ""
            output.say()
            output.say(more, label=title)
            output.table(["Id", "Sessions", "Votes", "Summary"], map(_card, listed))


def _card(card: CardUse) -> list[str]:
    votes = f"+{card['helpful']} -{card['unhelpful']}"
    return [card["id"], f"{card['sessions']:,}", votes, shorten(card["summary"], _SUMMARY_CHARS)]


def _chart(daily: list[int]) -> str:
    """Grouped from today backwards, so that only the oldest bar can be short of days."""
    days = -(-len(daily) // _MOST_BARS)
    sums = [sum(daily[max(0, end - days) : end]) for end in range(len(daily), 0, -days)][::-1]
    bars = "".join(_BARS[(len(_BARS) * count - 1) // max(sums)] if count else "·" for count in sums)
    return f"{bars}  up to {max(sums):,} {'a day' if days == 1 else f'in {days} days'}"


def _row(label: str, *lines: str) -> None:
    output.say(("\n" + " " * _LABEL_WIDTH).join(lines), label=label.ljust(_LABEL_WIDTH))
