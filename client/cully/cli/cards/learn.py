"""`cully learn`: candidate cards from what happened in agents' sessions."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cully.cli import output
from cully.cli.output import counted
from cully.local.credentials import current_sign_in
from cully.shared.errors import CullyError

if TYPE_CHECKING:
    from cully.learning.mining import Mine, Outcome
    from cully.learning.scanning import Scan


def register(app: typer.Typer) -> None:
    app.command()(learn)


def learn(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the excerpts that would go to the model. Send and save nothing.")
    ] = False,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Read every transcript from its first line, however old it is.")
    ] = False,
    no_cap: Annotated[bool, typer.Option("--no-cap", help="Let this run pass the day's caps.")] = False,
    style: Annotated[bool, typer.Option("--style", help="Distil style cards from repeated corrections.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Have a model find candidate cards in your agents' transcripts.

    It reads the transcripts of enabled projects, without subagents' transcripts or what Cully itself added. A
    transcript that is over 7 days old and was never read needs --from-start, as do those of a project that you
    enabled since the last run. A session that ran while Cully was off is never mined.

    One call holds up to 8 excerpts and the summaries of up to 30 cards. An excerpt has up to 1,000 characters of your
    message, or a failing command and one line of its error. It also has a few steps of the agent, each a command, a
    path or up to 240 characters of a reply. An excerpt that a model has answered for is not mined again, even with a
    better model. --style sends up to 30 corrections and rules together, and each of its cards must rest on two of
    them.

    No excerpt reaches the server. A candidate has your name, the model's, and the branch, commit and paths that the
    server knows of the session. One that repeats a known or rejected card only adds a sighting.

    After a cap or a failed call, the excerpts wait for the next run. Those that keep getting invalid answers are set
    aside until --from-start. Masked excerpts stay in `learning.sqlite` in Cully's home, until the first run after 90
    days.

    With `cully config learn on`, a background worker mines a session when it ends, or 5 minutes after its last turn.
    That needs Linux or macOS, and `cully status` shows its failures.
    """
    from cully.learning.mining import open_mine
    from cully.llm.model import client_model
    from cully.llm.worker import only_worker

    sign_in = current_sign_in()
    if dry_run:
        with open_mine(sign_in, style=style, rehearsal=True) as mine:
            _rehearse(mine, mine.scan(from_start=from_start), style=style, as_json=as_json)
            return
    model = client_model()
    destination = model.destination
    with only_worker() as is_only:
        if not is_only:
            raise CullyError("Another run is using the model.", "Try again when it has ended.")
        with open_mine(sign_in, style=style) as mine:
            scan = mine.scan(from_start=from_start)
            _remark_on(scan)
            if batches := mine.batches():
                excerpts = counted(sum(map(len, batches)), "masked excerpt")
                output.remark(f"Sending {excerpts}, and the summaries of related cards, to {destination}.")
            with output.progress("Asking", len(batches)) as advance:
                outcome = mine.work(model, batches, capped=not no_cap, on_progress=advance)
            _report(mine, scan, outcome, as_json=as_json)
    problems = list({str(problem): problem for problem in [*outcome.problems, outcome.stopped_by] if problem}.values())
    if problems:
        output.remark(*map(str, problems[:-1]))
        raise problems[-1]


def _remark_on(scan: "Scan") -> None:
    output.remark(*scan.unreadable)
    if scan.too_old:
        output.remark(f"Passed over {counted(scan.too_old, 'older transcript')}: --from-start reads all.")


def _rehearse(mine: "Mine", scan: "Scan", *, style: bool, as_json: bool) -> None:
    from cully.learning.questions import shown

    _remark_on(scan)
    batches = mine.batches()
    excerpts = [
        {"project": each.project, "agent": each.agent, "signal": each.signal, "text": shown(each, style=style)}
        for batch in batches
        for each in batch
    ]
    if as_json:
        output.as_json({"transcripts": scan.transcripts, "calls": len(batches), "excerpts": excerpts})
        return
    for excerpt in excerpts:
        output.say(f" in {excerpt['project']}, {excerpt['agent']}", label=excerpt["signal"].capitalize(), color="cyan")
        output.say("".join(f"  {line}\n" for line in excerpt["text"].split("\n")))
    output.say(
        f"Read {counted(scan.transcripts, 'transcript')} with new lines. {counted(len(excerpts), 'excerpt')} "
        f"would go to the model, in {counted(len(batches), 'call')}. Nothing was sent or saved."
    )


def _report(mine: "Mine", scan: "Scan", outcome: "Outcome", *, as_json: bool) -> None:
    cards = list(outcome.cards.values())
    waiting, unsaved, set_aside = sum(map(len, mine.batches())), len(mine.jobs.findings()), mine.jobs.set_aside()
    if as_json:
        left = {"waiting": waiting, "unsaved": unsaved, "set_aside": set_aside}
        output.as_json(asdict(scan) | {"mined": outcome.mined, "dropped": outcome.dropped, "cards": cards} | left)
        return
    for card in cards:
        state = "new" if card["new"] else "rejected before" if card["status"] == "retired" else "known"
        facts = [card["type"], state, counted(card["sightings"], "sighting")]
        facts += ["private, as it quotes the transcript"] * (card["visibility"] == "private")
        output.say(f"  {card['summary']} ({', '.join(facts)})", label=card["id"], color="cyan")
    new = sum(card["new"] for card in cards)
    output.say(
        f"Read {counted(scan.transcripts, 'transcript')} with new lines and mined {counted(outcome.mined, 'excerpt')}: "
        f"{counted(new, 'new candidate')}, {counted(len(cards) - new, 'repeat')}."
        + (" Decide on them with `cully review`." if new else "")
    )
    if outcome.dropped:
        output.say(f"Dropped {counted(outcome.dropped, 'finding')}: empty, not backed by the excerpts, or too many.")
    if waiting or unsaved:
        left_over = [counted(count, noun) for count, noun in ((waiting, "excerpt"), (unsaved, "finding")) if count]
        output.say(f"Kept for the next run: {' and '.join(left_over)}.")
    if set_aside:
        output.say(f"Set aside after invalid answers: {counted(set_aside, 'excerpt')}. --from-start tries again.")
