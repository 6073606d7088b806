"""`wellspoken playground` and `wellspoken votes`."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.decoding_options import with_decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import CharacterOption, SystemOption, with_server_options
from wellspoken.cli.scoring_options import JsonOption, TrainOption, VectorsOption
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.data import Conversation, ReadOptions
    from wellspoken.generation.systems import ServerOptions


@app.command()
@with_read_options
@with_server_options
@with_decoding
def playground(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="RUN...", help="Runs, models or servers' URLs.")
    ] = None,
    persona: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Say whom each reply sounds like, and why.")
    ] = None,
    judge: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Judge two runs blind, with the votes in this file."),
    ] = None,
    data: Annotated[
        str | None, typer.Option("--data", metavar="DATA", help="With --judge: the prompts.")
    ] = None,
    sample: Annotated[int, typer.Option(metavar="N", min=1, help="How many to judge.")] = 100,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="With --judge: sample from the first N prompts."),
    ] = None,
    system: SystemOption = None,
    character: CharacterOption = None,
    train: TrainOption = None,
    vectors: VectorsOption = None,
    host: Annotated[str, typer.Option(help="Who can reach the page.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="[default: the first free from 7860]")
    ] = None,
    *,
    decoding: Decoding,
    server: "ServerOptions",
    read_options: "ReadOptions",
) -> None:
    """Chat with several models side by side in the browser, or have people judge two blind."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("The playground is an extra. Run: pip install 'wellspoken[playground]'")
    if (data or limit) and not judge:
        flag = "--data" if data else "--limit"
        raise InputError(f"{flag} gives the prompts to judge. Add --judge FILE for the votes.")
    if judge and character:
        raise InputError("With --judge, the data says who replies. Choose them with --reply-as.")
    from wellspoken.generation.systems import kind_of
    from wellspoken.generation.systems.credentials import check_one_recipient
    from wellspoken.generation.systems.model import ChatModel
    from wellspoken.playground.server import serve

    runs = runs or []
    check_one_recipient(server.api_key, runs)
    if not (judge and judge.exists()) and ChatModel in map(kind_of, runs):
        tune_for_models()
    if judge:
        from wellspoken.comparison.votes.opening import open_study
        from wellspoken.playground.judging_page import judging_page

        study = open_study(
            judge, runs, data, sample, decoding, read_options, server, limit=limit, system=system
        )
        page = judging_page(study)
    else:
        from wellspoken.data.system_text import read_system_text
        from wellspoken.playground.chat import open_chat
        from wellspoken.playground.chat_page import chat_page

        text = read_system_text(system)
        chat = open_chat(runs, decoding, vectors, persona, train, read_options, server)
        page = chat_page(chat, text, character)
    serve(page, host, port)


@app.command()
@with_read_options
def votes(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file of `playground --judge`.")],
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write preference pairs, as JSON Lines.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every vote.")] = None,
    train: Annotated[
        str | None,
        typer.Option(metavar="DATA|RUN", help="Conversations for the local judge to learn from."),
    ] = None,
    as_json: JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Count people's votes, and say how well they agree with each other and the local judge."""
    from wellspoken.cli.tables import show
    from wellspoken.cli.votes_table import votes_table
    from wellspoken.comparison.votes.exports import preference_pairs, write_table
    from wellspoken.comparison.votes.results import judge_agreement, results
    from wellspoken.comparison.votes.study import Study
    from wellspoken.data import write_json_lines
    from wellspoken.judges.local import LocalJudge

    study = Study(file)
    _check_outputs(
        {"--pairs": pairs, "--csv": csv}, [study.path, *map(Path, filter(None, [train]))]
    )
    known = _conversations(train, read_options)
    if read_options.redact:
        study.redact(read_options)
    if pairs:
        decided = list(preference_pairs(study))
        write_json_lines(decided, pairs)
        note(f"Wrote the {len(decided):,} of {len(study.pairs):,} pairs that one reply won.")
    if csv:
        write_table(study, csv)
    found = results(study) | {"local_judge": None}
    if found["judges"]:
        found["local_judge"] = judge_agreement(study, LocalJudge(known))
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show(votes_table(found))


def _conversations(train: str | None, options: "ReadOptions") -> "list[Conversation]":
    from wellspoken.comparison.measuring import known_conversations
    from wellspoken.runs.folder import RunFolder

    if train and RunFolder(train).is_started:
        return RunFolder(train).training_conversations()
    return known_conversations([], train, options)


def _check_outputs(outputs: dict[str, Path | None], inputs: list[Path]) -> None:
    """Refuse an output that would overwrite an input or another output, under any spelling."""
    from wellspoken.data.files.outputs import check_writable

    taken = dict.fromkeys(inputs, "being read")
    for flag, path in outputs.items():
        if path is None:
            continue
        for other, use in taken.items():
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError(f"{path} is the file {use}. Give {flag} another name.")
        check_writable(path, kind="preferences" if flag == "--pairs" else "votes")
        taken[path] = f"that {flag} writes"
