"""One question about one commit of a repository."""

from cully.cards.drafts import Fields
from cully.cards.server_cards import ServerCards
from cully.gen import asking, draft
from cully.gen.facts import cleaned
from cully.gen.repository import Repository
from cully.gen.saved_answer import Result
from cully.gen.survey import survey
from cully.learning.questions import nearest_cards
from cully.llm.model import Model, question_for
from cully.remote.api import Api
from cully.shared.errors import CullyError
from cully.shared.wire.notes import Note


def known_cards(stored: ServerCards, project: str) -> list[Note]:
    return list((stored.cards(project) | stored.cards("global")).values())


def cards_to_add_to(api: Api, project: str) -> list[Note]:
    """Fails before a call is paid for, if its cards could not be saved."""
    stored = ServerCards(api)
    if stored.caller["role"] == "viewer":
        raise CullyError("A viewer cannot save cards, so no model was asked.", "Ask an admin for the member role.")
    return known_cards(stored, project)


class Request:
    def __init__(self, repository: Repository, known: list[Note]) -> None:
        self._repository, self._known = repository, known
        self._facts = survey(repository)
        self._shown = nearest_cards(known, [self._facts.text])
        self._text = asking.request_text(self._facts, self._shown)

    def as_sent(self) -> tuple[str, str]:
        question = question_for(asking.INSTRUCTIONS, self._text, asking.Proposal, asking.MAX_TOKENS)
        return question.instructions, question.data

    def ask(self, model: Model) -> Result:
        answer = model.ask(asking.INSTRUCTIONS, self._text, asking.Proposal, max_tokens=asking.MAX_TOKENS)
        cards = asking.grounded(answer.value, self._facts, self._shown, self._repository.files)
        commit, overview = self._repository.head, cleaned(answer.value.overview, 1_000)
        return Result(
            commit=commit,
            destination=model.destination,
            model=answer.model,
            draft=draft.render(overview, self._for_draft(cards), answer.model, commit),
            dropped=len(answer.value.cards) - len(cards),
            unsaved=cards,
        )

    def _for_draft(self, cards: list[Fields]) -> list[Fields]:
        """With those of earlier runs, and without what a person turned down."""
        earlier: list[Fields] = [dict(card) for card in self._known if (card["source"] or "").startswith(asking.SOURCE)]
        by_summary: dict[str, Fields] = {card["summary"].casefold(): card for card in [*cards, *earlier]}
        gone = {card["summary"].casefold() for card in self._known if card["status"] not in ("active", "candidate")}
        return [card for summary, card in by_summary.items() if summary not in gone]
