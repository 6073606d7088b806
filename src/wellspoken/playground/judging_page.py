"""The judges' page. It is never handed a system's name, so none can reach the browser."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wellspoken.comparison.votes.storage import StorageError
from wellspoken.comparison.votes.study import CRITERIA, LEFT, RIGHT, TIE, Ballot, Study
from wellspoken.data import Message
from wellspoken.generation.reply import Completion
from wellspoken.playground.page import Page, refusal
from wellspoken.terminal import note

_LONGEST_NAME = 80


class _Visit(BaseModel):
    judge: str = Field(max_length=_LONGEST_NAME)
    pair: int | None = None  # None asks for the first that is still to be judged.
    choices: dict[str, str] = {}


def judging_page(study: Study) -> Page:
    def show(visit: _Visit) -> Ballot | None:
        if visit.pair is None:
            return study.next_ballot(visit.judge)
        return study.ballot(visit.judge, visit.pair)

    def vote(visit: _Visit) -> Ballot | None:
        pair = -1 if visit.pair is None else visit.pair
        study.vote(visit.judge, pair, visit.choices)
        return study.next_ballot(visit.judge, after=pair)

    values = {"criteria": CRITERIA, "sides": (LEFT, TIE, RIGHT), "longest_name": _LONGEST_NAME}
    actions = {"ballot": _action(study, show), "vote": _action(study, vote)}
    return Page("judging.html", study.identity, values, actions)


def _action(
    study: Study, act: Callable[[_Visit], Ballot | None]
) -> Callable[[Request], Awaitable[Response]]:
    """Answers with the ballot that `act` gives, and with how far the judge has come."""

    def view(visit: _Visit) -> dict[str, Any]:
        ballot, judged = act(visit), study.judged(visit.judge)
        return {
            "pairs": [{"pair": number, "judged": number in judged} for number in study.asked],
            "ballot": ballot and ballot._asdict() | {"messages": list(map(_turn, ballot.messages))},
        }

    async def action(request: Request) -> Response:
        visit = _Visit.model_validate_json(await request.body())
        try:
            return JSONResponse(await run_in_threadpool(view, visit))
        except StorageError as error:
            note(str(error))
            return refusal("The votes file cannot be used. Tell whoever runs the study.", 503)

    return action


def _turn(message: Message) -> dict[str, str]:
    role = "call" if message.tool_calls and not message.content else message.role
    return {"role": role, "text": Completion(message).text}
