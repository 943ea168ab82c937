import pytest

from cully.local.git.checkout import check_project_keys
from cully.local.git.trunks import Trunks
from cully.shared.errors import CullyError
from tests.support.hosted import PROJECT


def trunks(clone):
    return Trunks(clone.checkout(), PROJECT)


@pytest.mark.parametrize("written", ['trunks = ["stable/*"]', '\ufeffTrunks = [\r\n  "stable/*",\r\n]\r\n'])
def test_trunks_are_the_default_the_usual_and_the_named_whether_packed_or_not(team, written):
    writer, names = team.writer, ["live", "develop", "release/9", "release/10", "stable/1/x", "fix", "stable"]
    writer.git("push", "origin", *(f"main:refs/heads/{name}" for name in names[:-1]))
    writer.git("remote", "set-head", "origin", "live")
    writer.write(".cully.toml", written)
    check_project_keys(str(writer.folder))
    assert [name for name in names if not trunks(writer).is_trunk(name)] == ["fix", "stable"]
    loose = trunks(writer).tips()
    assert list(loose) == ["live", "main", "develop", "stable/1/x", "release/10", "release/9"]
    writer.git("pack-refs", "--all")
    assert trunks(writer).tips() == loose
    moved = writer.commit()
    writer.push()
    assert trunks(writer).tips() == loose | {"main": moved}


def test_trunks_that_are_no_list_are_named_as_the_fault(team):
    team.writer.write(".cully.toml", 'trunks = "staging"\n')
    with pytest.raises(CullyError, match="`trunks` must be a list"):
        check_project_keys(str(team.writer.folder))


def test_a_fork_has_its_own_branches_and_the_projects_trunks(team):
    writer, fork = team.writer, "github.com/bo/shop"
    writer.branch("own")
    assert trunks(writer).push_remote() is None
    writer.git("remote", "rename", "origin", "upstream")
    writer.git("remote", "add", "origin", "https://bo:hunter2@github.com/bo/shop.git")
    writer.git("update-ref", "refs/remotes/origin/main", writer.commit())
    assert trunks(writer).tips() == {"main": writer.git("rev-parse", "upstream/main")}
    writer.git("switch", "--create", "fix", "upstream/main")
    assert trunks(writer).push_remote() == fork
    writer.git("push", "--set-upstream", "upstream", "fix")
    assert trunks(writer).push_remote() is None
    writer.git("config", "branch.fix.pushRemote", "https://github.com/cy/shop.git")
    assert trunks(writer).push_remote() == "github.com/cy/shop"
    writer.git("switch", "main")
    assert trunks(writer).push_remote() is None
