"""The pages on which people judge pairs or rate drafts, one ballot after another.

The judges' page is never handed a system's name, so none can reach the browser.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wellspoken.comparison.ratings import Ratings
from wellspoken.comparison.votes.study import CRITERIA, LEFT, RIGHT, TIE, StorageError, Study
from wellspoken.data import Message
from wellspoken.generation.reply import Completion
from wellspoken.playground.page import Page, refusal
from wellspoken.terminal import note

_LONGEST_NAME = 80


class _Visit(BaseModel):
    judge: str = Field(max_length=_LONGEST_NAME)
    number: int | None = None  # The ballot that the `choices` are for, if they are to be saved.
    choices: dict[str, str] = {}
    then: int | None = None  # The ballot to show. By default, the next that is still open.


def judging_page(study: Study) -> Page:
    values = {"criteria": CRITERIA, "sides": (LEFT, TIE, RIGHT), "longest_name": _LONGEST_NAME}
    return Page("judging.html", study.identity, values, {"ballot": _action(study)})


def rating_page(ratings: Ratings) -> Page:
    return Page("rating.html", ratings.identity, {}, {"ballot": _action(ratings)})


def _action(poll: Study | Ratings) -> Callable[[Request], Awaitable[Response]]:
    """Saves any choices, and answers with a ballot and with how far the visitor has come."""

    def view(visit: _Visit) -> dict[str, Any]:
        judge, after, remark = visit.judge, -1, None
        if visit.number is not None:
            after, remark = visit.number, poll.vote(judge, visit.number, visit.choices)
        then = visit.then
        ballot = poll.next_ballot(judge, after) if then is None else poll.ballot(judge, then)
        done = poll.judged(judge)
        return {
            "items": [{"number": number, "done": number in done} for number in poll.asked],
            "ballot": ballot and ballot._asdict() | {"messages": list(map(_turn, ballot.messages))},
            "remark": remark,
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
