"""The review's calls to the server."""

from cully.remote.api import Api, id_in_path
from cully.shared.wire import routes
from cully.shared.wire.review import Decided, Decision, InReview, ReviewQuery, ReviewQueue

_PAGE = 50


class Queue:
    """What waits in one project and `global`, or everywhere."""

    def __init__(self, api: Api, project: str | None) -> None:
        self._api, self._project = api, project

    def page(self, offset: int, limit: int) -> ReviewQueue:
        query = ReviewQuery(project=self._project, offset=offset, limit=limit)
        return self._api.call(routes.list_review(query))

    def everything(self) -> list[InReview]:
        entries: list[InReview] = []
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


def decide(api: Api, note_id: str, decision: Decision) -> Decided:
    return api.call(routes.decide_review(id_in_path(note_id), decision))
