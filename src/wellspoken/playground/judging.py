"""The judges' page. It is never handed a system's name, so none can reach the browser."""

from typing import Any

import gradio as gr

from wellspoken.errors import InputError
from wellspoken.playground.server import new_page, parts, refusal
from wellspoken.studies.study import CRITERIA, LEFT, RIGHT, TIE, StorageError, Study
from wellspoken.terminal import note

_WELCOME = """\
## Which reply is better?
You will see conversations with two replies each, in no fixed order. Each vote is saved at once.
To go on later, come back under the same name.
"""
_KEEP_NAME_IN_ADDRESS = "who => history.replaceState(null, '', '?judge=' + encodeURIComponent(who))"


def judging_page(study: Study) -> gr.Blocks:
    def show(judge: str) -> list[Any]:
        try:
            ballot = study.next_ballot(judge)
        except InputError as error:
            raise _refused(error) from error
        shown = str(parts.ballot(judge, ballot, len(study.pairs)))
        views = [gr.Column(visible=False), gr.Column(visible=ballot is not None)]
        return [judge, ballot.pair if ballot else -1, shown, *views, *[None] * len(CRITERIA)]

    def come_back(request: gr.Request) -> Any:
        judge = dict(request.query_params).get("judge", "")
        return show(judge) if judge.strip() else gr.skip()

    def vote(judge: str, number: int, *chosen: str | None) -> list[Any]:
        try:
            study.vote(judge, number, dict(zip(CRITERIA, chosen, strict=True)))
        except InputError as error:
            raise _refused(error) from error
        return show(judge)

    with new_page("Which reply is better?") as page:
        # The browser holds the judge and the pair, so a vote survives a restart of the server.
        pair = gr.Number(-1, precision=0, visible="hidden")
        with gr.Column() as welcome:
            gr.Markdown(_WELCOME)
            name = gr.Textbox("", label="Your name", submit_btn="Start", autofocus=True)
        ballot = gr.HTML(padding=False)
        with gr.Column(visible=False) as form:
            with gr.Row():
                choices = [
                    gr.Radio(
                        [LEFT, TIE, RIGHT],
                        label=criterion.capitalize(),
                        info=f"Which {meaning}?",
                        elem_id=criterion,
                        min_width=340,
                    )
                    for criterion, meaning in CRITERIA.items()
                ]
            save = gr.Button("Save and go on", variant="primary")
        outputs = [name, pair, ballot, welcome, form, *choices]
        page.load(come_back, None, outputs, show_progress="hidden")
        name.submit(show, name, outputs, show_progress="hidden")
        name.submit(None, name, js=_KEEP_NAME_IN_ADDRESS)
        save.click(vote, [name, pair, *choices], outputs, show_progress="hidden")
    return page


def _refused(error: InputError) -> gr.Error:
    if isinstance(error, StorageError):
        note(str(error))
        return refusal(InputError("The votes cannot be saved. Tell whoever runs the study."))
    return refusal(error)
