"""The options of `cully import`, and which of its jobs they ask for."""

from typing import Annotated

import typer

from cully.cli.imports.sharing import share
from cully.cli.inputs import Json
from cully.cli.notes.transfer import import_file

_SOURCES = "git, github, adr, transcripts, claude-memory, codex-memory, mem0, claude-mem, server-memory or basic-memory"


def register(app: typer.Typer) -> None:
    app.command("import")(import_notes)
    app.command()(share)


def import_notes(
    path: Annotated[
        str | None,
        typer.Argument(
            metavar="PATH",
            help="JSON Lines or a JSON array, or `-` for standard input. With --from, that source's file or folder.",
        ),
    ] = None,
    source: Annotated[str | None, typer.Option("--from", metavar="SOURCE", help=f"One of {_SOURCES}.")] = None,
    project: Annotated[
        str | None,
        typer.Option("--project", "-p", help="For notes that name none. Default: the current repository."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A record that the plan lists, or `all` of them; may be repeated."),
    ] = None,
    list_again: Annotated[bool, typer.Option("--list-again", help="Also list what you left out before.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show past imports, and what could be imported.")] = False,
    undo: Annotated[
        str | None, typer.Option(metavar="ID", help="Take back an import from a source, by the id that it printed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Load notes from a file, or from git, GitHub and other tools.

    Every note of a file is checked before any is saved. With --from, it shows a plan and asks once.
    Importing again adds only what is new.

    `git` takes a pushed commit whose body has at least four words of prose, or whose subject gives a reason or runs
    to twelve words. In a fork, `git` and `github` read the remote `upstream`. You can import them in either order.

    `github` needs a classic token with the scope `repo` for a private repository, or a fine-grained one that can read
    Pull requests and Contents. It uses GH_TOKEN, GITHUB_TOKEN or the sign-in of `gh`. For NAME.ghe.com, also set
    GH_HOST. For GitHub Enterprise Server, set GH_HOST and GH_ENTERPRISE_TOKEN, and SSL_CERT_FILE for a private
    authority. It waits up to 15 minutes for a rate limit. After a longer one, it exits with 1 and the next run goes on.

    `adr` also looks in the folder that `.adr-dir` names. Give a PATH for records that are kept elsewhere.

    `transcripts` skips a session that touched another repository, is in the middle of a turn, or already ended with a
    handoff. If the repository has moved, give the folder of its earlier transcripts, such as
    `~/.claude/projects/-old-path-shop`.

    `claude-memory` reads a folder that `autoMemoryDirectory` sets only if you give it as PATH. Likewise,
    `codex-memory` reads text that names no repository, such as `memory_summary.md`, only from a PATH.

    `mem0` reads the JSON that `get_all` returns, the plugin's Markdown export, or the hosted export. `get_all` stops
    at 20 unless you raise `top_k`. If Mem0 knows this repository by another name, set MEM0_PROJECT_ID to that name.

    Another tool's JSON file may hold 256 MB, and a Markdown file 8 MB. Text that is too long for a note is masked and
    then cut. A repository that you switched off with `cully disable` is refused.
    """
    jobs = {"--from" if source is not None else "PATH": source is not None or path is not None}
    jobs |= {"--list": listing, "--undo": undo is not None}
    if len(asked := [name for name, is_asked in jobs.items() if is_asked]) > 1:
        raise typer.BadParameter(f"Give {asked[0]} or {asked[1]}, not both.")
    if source is None and (leave_out or list_again):
        raise typer.BadParameter("It needs --from.", param_hint="--leave-out" if leave_out else "--list-again")
    if not asked:
        raise typer.BadParameter("Give a file, or --from SOURCE. `cully import --list` shows the sources here.")
    if source is None and path is not None:
        import_file(path, project, dry_run=dry_run, as_json=as_json)
        return

    # The other commands should not wait for every source to load.
    from cully.cli.imports import past, running
    from cully.cli.imports.asking import Manner

    manner = Manner(yes=yes, dry_run=dry_run, as_json=as_json)
    if source is not None:
        running.import_from(source, path, project, manner, leave_out or [], list_again=list_again)
    elif undo is not None:
        past.undo(undo, project, manner)
    else:
        past.show(project, as_json=as_json)
