import re

import pytest

from harness.browsing import Browser
from harness.servers import Member, unique


def project_view(server, name):
    return next((each for each in server.admin.call("GET", "/projects")["projects"] if each["name"] == name), None)


def test_an_invitation_is_made_used_and_withdrawn(server, admins):
    first, second = (unique("new-") for _ in range(2))

    def invite(name):
        admins.submit(admins.get("/team"), "Make an invitation", name=name, role="viewer")
        return re.search(r"http\S+/join/[\w-]+", admins.last.text)[0]

    assert f"Name {first} Role viewer" in Browser(server.url).sign_in(invite(first)).read("/account")
    link = invite(second)
    admins.submit(f"Withdraw {second}")
    assert Browser(server.url).get(link).status_code == 401
    assert admins.submit("Make an invitation", name=first).status_code == 409
    assert f'name="name" value="{first}" required' in admins.last.text


def test_a_member_gets_another_role_and_is_disabled_and_enabled(admins, ana):
    admins.submit(admins.get("/team/members"), f"Set the role of {ana.name}", role="viewer")
    assert ana.call("GET", "/status")["caller"]["role"] == "viewer"
    admins.submit(f"End all tokens of {ana.name}")
    assert ana.http.get("/status").status_code == 401
    admins.submit(f"Enable {ana.name}")
    assert f"{ana.name} is an active viewer" in admins.page.words


def test_an_admin_who_steps_down_lands_on_a_page_that_they_can_read(server, browser_of):
    admin = server.add_member("admin")
    browser = browser_of(admin)
    reply = browser.submit(browser.get("/team"), f"Set the role of {admin.name}", role="member")
    assert (reply.status_code, reply.url.path) == (200, "/team/tokens")


def test_a_token_is_made_with_its_limits_shown_once_and_revoked(server, anas, ana, project):
    ana.save(project, "Retry refunds")
    anas.submit(anas.get("/team"), "Make a token", label="nightly", projects=project, read_only="true", days="2")
    made = Member(server, ana.name, re.search(r"<pre>(\S+)</pre>", anas.last.text)[1])
    (listed,) = [token for token in ana.call("GET", "/tokens")["tokens"] if token["label"] == "nightly"]
    assert (listed["kind"], listed["read_only"], listed["projects"]) == ("agent", True, [project])
    assert made.call("GET", "/status")["caller"]["expires_at"]
    assert made.token not in anas.read("/team/tokens")
    anas.submit("Revoke nightly")
    assert made.http.get("/status").status_code == 401


def test_a_project_is_added_restricted_opened_and_named(server, admins, ana, ben, project):
    admins.submit(admins.get("/team/projects"), "Add the project", project=project, members=ana.name)
    assert project_view(server, project)["members"] == [ana.name]
    assert admins.submit("Restrict", members="nobody-at-all").status_code in (400, 404)
    assert 'value="nobody-at-all"' in admins.last.text
    admins.submit("Restrict", members=f"{ana.name}, {ben.name}")
    assert set(project_view(server, project)["members"]) == {ana.name, ben.name}
    admins.submit("Open to every member")
    admins.submit("Rename", name=f"{project}-new")
    admins.submit("Add", name=f"{project}-alias")
    admins.submit(f"Remove {project}")
    view = project_view(server, f"{project}-new")
    assert (view["members"], view["aliases"]) == (None, [f"{project}-alias"])


@pytest.mark.parametrize("path", ["/projects", "/team/projects"])
def test_many_projects_come_by_pages_and_are_found_by_name(server, admins, project, path):
    names = [f"{project}-{number:02}" for number in range(33)]
    server.sql("INSERT INTO projects (name, declared) SELECT unnest($1::text[]), true", names)
    try:
        admins.get(f"{path}?q={project.upper()}")
        first = [name for name in names if name in admins.page.links]
        admins.click("More")
        assert (first, [name for name in names if name in admins.page.links]) == (names[:30], names[30:])
        assert "Restrict" in admins.read(f"/team/projects?project={names[-1]}")
    finally:
        server.sql("DELETE FROM projects WHERE name = ANY($1)", names)


def test_a_merge_is_previewed_and_needs_a_new_look_if_someone_would_gain(server, admins, ana, ben, project):
    note, into = ana.save(project, "Retry refunds"), ana.save(f"{project}-2", "Other")["project"]
    admins.submit(admins.get(f"/team/projects?project={project}"), "Preview", into=into)
    assert "Nobody gains access" in admins.page.words
    server.admin.call("POST", "/projects/restrict", json={"project": project, "members": [ana.name]})
    admins.submit("Merge for good")
    assert ana.get(note)["project"] == project
    admins.submit(admins.get(f"/team/projects?project={project}"), "Preview", into=into)
    assert f"{ben.name} gains the notes of {project}" in admins.page.words
    admins.submit("Merge for good")
    assert ben.get(note)["project"] == into


def test_settings_are_checked_and_a_save_keeps_anothers_change(server, admins):
    def values():
        settings = server.admin.call("GET", "/settings")
        return settings["review_days"], settings["activity_days"]

    form = admins.get("/settings")
    try:
        for wrong in ("0", "1.5", "many", "nan"):
            assert admins.submit(form, "Save", review_days=wrong).status_code == 400
            assert admins.page.forms[-1].fields["review_days"] == wrong
        admins.submit(form, "Save", activity_days="400")
        admins.submit(form, "Save", review_days="45")
        assert values() == (45, 400)
    finally:
        admins.submit(admins.get("/settings"), "Save", review_days="", activity_days="")
    assert values() == (30, None)
