import pytest

from harness.hook_calls import Session


@pytest.fixture
def session(project):
    return lambda member, *arguments, **place: Session(member, project, *arguments, **place)
