import re

from harness.machines import Machine


def edited(member, project, times):
    note = member.save(project, "Version 1")
    for number in range(2, times + 1):
        member.change(note, summary=f"Version {number}")
    return note


def test_revisions_come_in_pages_from_the_latest_back(ana, project):
    path, pages, place = f"/notes/{edited(ana, project, 40)['id']}/revisions", [], {}
    while place.get("cursor", True):
        page = ana.call("GET", path, params=place)
        pages.append([each["note"]["summary"] for each in page["revisions"]])
        place = {"cursor": page["next_cursor"]}
    assert pages == [[f"Version {number}" for number in range(first, first + 20)] for first in (21, 1)]
    assert ana.http.get(path, params={"limit": 201}).status_code == 400


def test_a_cursor_tells_nothing_of_private_revisions(ana, ben, project):
    note = ana.save(project, "A draft", visibility="private")
    ana.change(note, summary="Fit to share", visibility="team")
    page = ben.call("GET", f"/notes/{note['id']}/revisions", params={"limit": 1})
    assert ([each["revision"] for each in page["revisions"]], page["next_cursor"]) == ([2], None)


def test_the_command_lines_pages_show_each_change_once(ana, project, tmp_path):
    note, machine = edited(ana, project, 25), Machine(tmp_path)
    machine.login(ana)
    latest = machine.cully("get", note["id"], "--history")
    earlier = machine.cully("get", note["id"], "--history", *latest.stderr.partition("add: ")[2].split())
    shown = re.findall(r"now: Version (\d+)", earlier.stdout + latest.stdout)
    assert list(map(int, shown)) == list(range(2, 26))
    assert "--cursor" not in earlier.stderr
