"""One real server with a scripted model. The replicas' timers run in this process, on that server's database."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import pytest

from cully.cli.cards import review_view
from cully.local.credentials import SignIn, save_sign_in
from cully_server.base.errors import Conflict
from cully_server.base.settings import load_settings
from cully_server.features.consolidation.models import ConsolidateRequest
from cully_server.features.consolidation.runs import Consolidation
from cully_server.features.services import open_database
from cully_server.identity.authentication import Identity
from harness.servers import wait_for
from tests.support.commands import cully as cully
from tests.support.model_endpoint import HANG, ModelEndpoint
from tests.support.pgbouncer import running_pgbouncer

REFUNDS = (
    "Refund webhooks time out after 30 seconds, so the refund worker retries them",
    "The refund worker now retries webhooks with an idempotency key",
)
STAGING = ("Restored the staging database from a dump with pg_restore", "pg_restore on staging needs --no-owner")
ALONE = "Changed the logo's colour"
DAILY_CALLS = 12


def shown(request):
    return [json.loads(line.removeprefix("> ")) for line in request.text.split("\n")]


def claims(*made):
    return {"claims": [{"kind": "fact", "summary": "It holds.", "detail": "", "cites": []} | each for each in made]}


def faithful(request):
    notes = shown(request)
    return claims({"summary": f"Lasting: {notes[-1]['summary']}", "cites": [note["id"] for note in notes]})


@pytest.fixture(scope="module")
def endpoint():
    with ModelEndpoint() as running:
        yield running


@pytest.fixture(scope="module")
def own_server(new_module_server, endpoint):
    settings = endpoint.settings | {"consolidate": "on", "llm_timeout": 3, "llm_daily_calls": DAILY_CALLS}
    prices = {"llm_input_price": 1, "llm_output_price": 10}
    return new_module_server(**settings, **prices).launch().wait_serving()


@pytest.fixture
def model(endpoint, own_server):
    own_server.sql("DELETE FROM model_use")
    endpoint.requests.clear()
    endpoint.script(faithful)
    return endpoint


@pytest.fixture
def mia(own_server):
    return own_server.add_member()


def save(member, project, summaries, **fields):
    return [member.save(project, summary, **fields)["id"] for summary in summaries]


def run(member, project, **options):
    return member.call("POST", "/consolidate", json={"project": project, **options})


def made(result):
    return [note for group in result["groups"] for note in group["notes"]]


def state(member):
    return member.call("GET", "/status")["consolidation"]


def test_while_it_is_off_only_a_dry_run_works(ana, project):
    sources = save(ana, project, REFUNDS)
    refused = ana.http.post("/consolidate", json={"project": project})
    assert refused.status_code == 409 and "CULLY_CONSOLIDATE" in refused.json()["hint"]
    (group,) = run(ana, project, dry_run=True)["groups"]
    assert [note["id"] for note in group["sources"]] == sources
    assert state(ana) is None


def test_a_plan_of_all_projects_holds_only_what_the_caller_can_read(own_server, mia, project):
    sources = save(mia, project, REFUNDS)
    own_server.admin.call("POST", "/projects/restrict", json={"project": project, "members": [mia.name]})
    for member, sees in ((mia, True), (own_server.add_member(), False), (own_server.admin, False)):
        plan = json.dumps(run(member, None, dry_run=True, limit=100))
        assert (sources[0] in plan, project in plan) == (sees, sees)


def test_the_start_says_which_text_goes_where(own_server, endpoint):
    said = own_server.output().partition("Consolidation is on.")[2]
    assert endpoint.url.removeprefix("http://").removesuffix("/v1") in said and "Private notes" in said


def test_projects_and_readers_are_never_mixed_and_a_group_is_paid_for_once(own_server, model, mia, project):
    noor = own_server.add_member()
    team = [*save(mia, project, REFUNDS[:1]), *save(noor, project, REFUNDS[1:])]
    private = save(mia, project, REFUNDS, visibility="private")
    others = save(noor, project, REFUNDS, visibility="private")
    staging = save(mia, project, STAGING)
    save(mia, project, [ALONE])
    save(mia, project, [f"Decided: {REFUNDS[0]}"], type="decision")
    save(mia, f"{project}-two", REFUNDS[:1])

    tables = (
        "SELECT (SELECT count(*) FROM notes), (SELECT count(*) FROM consolidated), (SELECT count(*) FROM model_use)"
    )
    before = own_server.sql(tables)
    assert len(run(mia, project, dry_run=True)["groups"]) == 3
    assert (own_server.sql(tables), model.requests) == (before, [])

    notes = made(run(mia, project))
    assert [[note["id"] for note in shown(request)] for request in model.requests] == [staging, private, team]
    assert [(note["cites"], note["visibility"], note["status"], note["written_by"]) for note in notes] == [
        (staging, "team", "candidate", "small"),
        (private, "private", "active", "small"),
        (team, "team", "candidate", "small"),
    ]
    assert noor.http.get(f"/notes/{notes[1]['id']}").status_code == 404
    assert {mia.get({"id": id})["revision"] for id in team + private + staging} == {1}
    assert run(mia, project)["groups"] == [] and len(model.requests) == 3
    assert [note["cites"] for note in made(run(noor, project))] == [others]
    assert (state(mia)["calls_today"], state(mia)["dollars_today"]) == (4, pytest.approx(4 * 0.0003))


@pytest.mark.parametrize("answer", ["not JSON", claims({}), claims({"cites": ["n_000000000000"]}), 429, HANG])
def test_a_failure_keeps_nothing_and_loses_nothing(model, mia, project, answer):
    sources = save(mia, project, REFUNDS)
    model.script(answer)
    result = run(mia, project)
    if answer in (429, HANG):
        assert (result["stopped"]["reason"], result["remaining"]) == ("try_later", 1)
    else:
        assert [group["state"] for group in result["groups"]] == ["failed"]
    assert mia.call("GET", "/review", params={"project": project})["total"] == 0
    model.script(faithful)
    assert [note["cites"] for note in made(run(mia, project))] == [sources]


def test_a_group_that_ends_each_run_holds_up_no_other_and_is_not_given_up(own_server, model, mia, project):
    older, _ = save(mia, project, REFUNDS), save(mia, project, STAGING)
    model.script(lambda request: 504 if "staging" in request.text else faithful(request))
    assert [[note["cites"] for note in made(run(mia, project))] for _ in range(3)] == [[], [older], []]
    failures = "SELECT max(failures) FROM consolidated JOIN notes ON seq = note_seq WHERE id = ANY($1)"
    assert own_server.sql(failures, [note["id"] for note in shown(model.requests[-1])])[0][0] == 1


def test_the_terminal_marks_a_claim_and_names_its_sources(own_server, model, mia, project, cully, capsys):
    save_sign_in(SignIn(own_server.url, mia.token))
    sources = ", ".join(save(mia, project, REFUNDS))
    (claim,) = made(run(mia, project))
    (entry,) = mia.call("GET", "/review", params={"project": project})["entries"]
    review_view.show_entry(entry, {}, "1 of 1")
    for screen in (capsys.readouterr().out, cully("get", claim["id"]).out):
        assert all(words in screen for words in ("model-written", "small", sources))
    assert "fact, model-written" in cully("review", "-p", project).out
    cully("review", claim["id"], "--approve")
    assert cully("list", "-p", project).out.count("model-written") == 1


def test_a_procedure_is_masked_and_is_no_guidance_even_when_approved(model, mia, project):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    sources = save(mia, project, STAGING)
    model.script(claims({"kind": "procedure", "detail": f"1. Use {key}\n2. Restore", "cites": sources[1:] * 2}))
    (note,) = made(run(mia, project))
    assert (note["kind"], note["approach"], note["cites"]) == ("procedural", "1. Use [masked]\n2. Restore", sources[1:])
    approved = mia.call("POST", f"/review/{note['id']}", json={"verdict": "approve"})["note"]
    assert (approved["status"], approved["approved_by"]) == ("active", None)


def test_the_cap_stops_a_run_before_the_call(own_server, model, mia, project):
    save(mia, project, REFUNDS + STAGING)
    own_server.sql("INSERT INTO model_use VALUES ((now() AT TIME ZONE 'UTC')::date, $1, 0)", DAILY_CALLS - 1)
    result = run(mia, project)
    assert (len(model.requests), result["stopped"]["reason"], result["remaining"]) == (1, "cap_reached", 1)
    assert state(mia)["calls_today"] == DAILY_CALLS


@pytest.mark.parametrize("change", [None, {"visibility": "private"}, {"status": "retracted", "reason": "Wrong"}])
def test_a_candidate_goes_with_a_source_that_is_withdrawn(own_server, model, mia, project, change):
    *others, last = save(mia, project, [*REFUNDS, f"The refund worker retries webhooks of {project[-8:]}"])
    (candidate,) = made(run(mia, project))
    if change:
        assert "Deleted 1 candidate" in " ".join(mia.change({"id": last}, **change)["notices"])
    else:
        mia.call("DELETE", f"/notes/{last}")
        assert own_server.tables_holding(f"webhooks of {project[-8:]}") == []
    assert mia.http.get(f"/notes/{candidate['id']}").status_code == 404
    assert [note["cites"] for note in made(run(mia, project))] == [others]


def test_erasing_a_source_names_the_claims_that_stay(own_server, model, mia, project, cully):
    sources = save(mia, project, REFUNDS)
    (claim,) = made(run(mia, project))
    mia.change(claim, status="active")
    save_sign_in(SignIn(own_server.url, mia.token))
    erased = cully("delete", sources[0], "--yes", "--json")
    assert erased.json["drawn_from_it"] == [claim["id"]] and claim["id"] in erased.err
    mia.change(claim, visibility="private")
    assert own_server.admin.http.delete(f"/notes/{sources[1]}").status_code == 204


def test_one_run_at_a_time_and_a_source_that_is_hidden_meanwhile_leaves_no_candidate(model, mia, project):
    sources = save(mia, project, REFUNDS)
    go_on = threading.Event()
    model.script(lambda request: go_on.wait(30) and faithful(request))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(run, mia, project)
        wait_for(lambda: model.requests, "the model's call")
        assert mia.http.post("/consolidate", json={"project": project}).status_code == 409
        mia.change({"id": sources[0]}, visibility="private")
        go_on.set()
    assert [(group["state"], group["notes"]) for group in first.result()["groups"]] == [("failed", [])]


def test_the_command_shows_its_plan_goes_past_a_bad_group_and_reports_a_halt(own_server, model, mia, project, cully):
    save_sign_in(SignIn(own_server.url, mia.token))
    save(mia, project, REFUNDS + STAGING)
    plan = cully("consolidate", "-p", project, "--dry-run")
    assert "2 team notes" in plan.out and "2 groups would go to" in plan.err and not model.requests

    model.script(401)
    halted = cully("consolidate", "-p", project)
    assert halted.code == 1 and "must be restarted" in halted.err
    assert state(mia)["halt"] and state(mia)["calls_today"] == 0
    assert "halted: " in cully("status").out

    model.script(lambda request: "no" if "staging" in request.text else faithful(request))
    done = cully("consolidate", "-p", project)
    assert (done.code, len(model.requests)) == (1, 4)
    assert "New fact" in done.out and "1 candidate for `cully review`" in done.err and "1 group failed" in done.err
    assert state(mia)["halt"] is None

    model.script(faithful)
    assert len(made(cully("consolidate", "-p", project, "--json").json)) == 1
    assert "No related notes" in cully("consolidate", "-p", project).err


@pytest.mark.slow
async def test_the_timer_runs_once_across_replicas_and_sends_no_private_note(
    own_server, model, mia, project, tmp_path, monkeypatch
):
    own_server.sql("UPDATE notes SET kind = 'semantic'")  # those of the other tests
    team = save(mia, project, REFUNDS)
    save(mia, project, STAGING, visibility="private")
    monkeypatch.setattr("cully_server.features.consolidation.runs._LOOK_SECONDS", 0.02)
    settings = load_settings(consolidate=True, consolidate_hours=6, **model.settings)

    async def until_a_run_has_ended():
        ended = "SELECT FROM consolidation WHERE holder IS NULL AND timer_ran_at > now() - interval '1 hour'"
        await asyncio.to_thread(wait_for, lambda: own_server.sql(ended), "the timer")
        await asyncio.sleep(0.2)

    with running_pgbouncer(tmp_path, own_server.database_url, connections=2) as url:
        async with AsyncExitStack() as replicas:
            for _ in range(2):
                database = await replicas.enter_async_context(open_database(url, settings))
                timer = asyncio.create_task(Consolidation(database, settings).keep_consolidating())
                replicas.callback(timer.cancel)
            await until_a_run_has_ended()
            later = save(mia, project, STAGING)
            await asyncio.sleep(0.2)
            assert [[note["id"] for note in shown(request)] for request in model.requests] == [team]
            # Its time has come, and a replica has died in the middle of a run.
            due = "UPDATE consolidation SET timer_ran_at = now() - interval '7 hours', holder = 'x', held_until = now()"
            await asyncio.to_thread(own_server.sql, due)
            await until_a_run_has_ended()
    assert [[note["id"] for note in shown(request)] for request in model.requests] == [team, later]
    waiting = mia.call("GET", "/review", params={"project": project})["entries"]
    assert [(each["note"]["cites"], each["note"]["author"]) for each in waiting] == [
        (team, mia.name),
        (later, mia.name),
    ]


@pytest.mark.parametrize(
    "change", ['llm = "off"\nconsolidate = true', 'llm = "openai"', 'lml = "off"\nllm = "openai"\nconsolidate = true']
)
async def test_turning_it_off_in_the_file_stops_a_running_server_before_its_next_call(
    own_server, model, mia, project, cully_home, change
):
    save(mia, project, REFUNDS + STAGING)
    cully_home.mkdir(exist_ok=True)
    file, on = cully_home / "config.toml", 'llm = "openai"\nconsolidate = true'
    file.write_text(on)
    settings = load_settings(**model.settings | {"llm": None})
    model.script(lambda request: file.write_text(change) and faithful(request))
    async with open_database(own_server.database_url, settings) as database:
        caller = await Identity(database, settings).authenticate(mia.token, None)
        consolidation, asked = Consolidation(database, settings), ConsolidateRequest(project=project)
        run = await consolidation.run(caller, asked)
        assert (len(model.requests), run.remaining) == (1, 1) and run.stopped
        with pytest.raises(Conflict):
            await consolidation.run(caller, asked)
        assert len(model.requests) == 1 and (await consolidation.state()).destination is None
        file.write_text(on)
        assert (await consolidation.run(caller, asked)).remaining == 0 and len(model.requests) == 2
