"""The review's calls to the server."""

from cully.remote.api import Api, Reply, given, note_path

_PAGE = 50


class Queue:
    """What waits in one project and `global`, or everywhere."""

    def __init__(self, api: Api, project: str | None) -> None:
        self._api, self._project = api, project

    def page(self, offset: int, limit: int) -> Reply:
        query = given(project=self._project, offset=offset, limit=limit)
        return self._api.call("GET", "/review", expect="entries", query=query)

    def everything(self) -> list[Reply]:
        entries: list[Reply] = []
        while True:
            page = self.page(len(entries), _PAGE)["entries"]
            entries += page
            if len(page) < _PAGE:
                return entries

    def what_is_left(self) -> str:
        here = self.page(0, 0)["total"]
        elsewhere = Queue(self._api, None).page(0, 0)["total"] - here
        place = f" in {self._project}" if self._project else ""
        text = f"{here:,} still waiting{place}." if here else f"Nothing waits for review{place}."
        return text + (f" {elsewhere:,} in other projects: `cully review --all-projects`." if elsewhere > 0 else "")


def decide(api: Api, note_id: str, verdict: str, **details: object) -> Reply:
    path = note_path(note_id).replace("/notes/", "/review/", 1)
    return api.call("POST", path, expect="text", body={"verdict": verdict, **details})
