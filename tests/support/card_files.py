"""Runs `cully cards`, and reads what came of it."""

import json


def in_force(member, project):
    notes = member.call("GET", "/notes", params={"project": project, "limit": 200})["notes"]
    return {note["summary"]: note for note in notes if note["approved_by"]}


def actions(result):
    return [card["action"] for card in json.loads(result.out)["cards"]]


def imported(cully, path, *options):
    return cully("cards", "import", path, "--yes", "--json", *options)


def export(cully, project, folder="cards"):
    return cully("cards", "export", folder, "--project", project, "--json")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
