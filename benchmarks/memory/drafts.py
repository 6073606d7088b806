"""The default's drafts for test chats beside the baselines', and sheets to read them blind.

    python benchmarks/memory/drafts.py DATA_FOLDER WORK [SHEET...]

It can be stopped and started again. Once `reading.py` has recorded the marks of the sheets
WORK/SHEET.txt, run it once more for the table and its rows.
"""

import sys
from collections import Counter
from pathlib import Path

import reading

import wellspoken
from wellspoken import Decoding, ReadOptions
from wellspoken.cli.process import tune_for_models
from wellspoken.data import Message, pairs_of
from wellspoken.generation.replies_file import read_replies, write_replies
from wellspoken.generation.reply import Completion, Reply
from wellspoken.memory.store import Memory
from wellspoken.replying.confidence import Policy
from wellspoken.replying.feedback import Draft, FeedbackStore
from wellspoken.replying.situation import Situation

sys.path.append(str(Path(__file__).parents[1]))
from judge.drafts import recalled

MODEL = "HuggingFaceTB/SmolLM2-{}-Instruct"
COMPARED = ("default", "plain", "recall", "untuned-1.7B")
SHEETS = {
    "abcd-test": COMPARED,
    "wmt24_games-test": (*COMPARED, "default-360M"),
    "wmt24_games-retest": COMPARED[:3],
    "wmt24_games-feedback": ("half", "updated"),
}
VARIANTS = {"default-360M": "-360M"} | dict.fromkeys(SHEETS["wmt24_games-feedback"], "-half")
PROMPTS, RESULTS = 120, reading.RESULTS / "memory-test.jsonl"
BRIEFLY = Decoding(max_new_tokens=64)
INSTRUCTION = (
    "You are a customer support agent in a live chat. Write only your next message, in one or two "
    "short sentences. These notes are from similar chats, and may help:{}"
)


def trained(data, work, corpus, variant=""):
    """To save time, the larger model trains for a third of an epoch."""
    run, chats = work / f"{corpus}{variant}", reading.splits(data, corpus)
    if not (run / "model").exists():
        how = {"max_steps": 132} if variant == "-360M" else {"epochs": 1}
        how |= {"save_steps": 500, "keep_plain": True, "mend": False, "resume": True}
        how["documents"] = data / "abcd/documents" if corpus == "abcd" else None
        model = MODEL.format("360M" if variant == "-360M" else "135M")
        own = halves(chats)[0] if variant == "-half" else chats["train"]
        wellspoken.train(own, model, run, valid=chats["validation"], **how)
    return run


def halves(chats):
    """The first is smaller by the chats that a run validates on."""
    both = chats["train"] + chats["tuning"]
    middle = (len(both) - len(chats["validation"])) // 2
    return both[:middle], both[middle:]


def updated(run, chats):
    """The run, after the agents' replies in `chats` have come in as feedback on empty drafts."""
    file = run.with_suffix(".sqlite")
    if not file.exists():
        store = FeedbackStore(file, ReadOptions(redact=False))
        pairs, empty = pairs_of(chats), Completion(Message("assistant", ""))
        store.add([Draft(str(n), pair.prompt, empty) for n, pair in enumerate(pairs)])
        for number, pair in enumerate(pairs):
            store.mark(str(number), sent=pair.reply, origin="call")
    out = run.with_name(f"{run.name}-updated")
    return out if out.exists() else wellspoken.update(run, file, out=out)


def instructed(memory, query):
    """For a model that has not trained on notes: the same ones, in its system text."""
    notes = "".join(f"\n- {' '.join(n.split())}" for n in Situation(memory, query.prompt).notes)
    messages = Message("system", INSTRUCTION.format(notes)), *query.prompt.messages[-6:]
    return query.prompt._replace(messages=messages)


def drafts(data, work, corpus, system, queries):
    if system == "recall":
        return recalled(reading.splits(data, corpus)["train"], queries, 20)
    run = trained(data, work, corpus, VARIANTS.get(system, ""))
    if system == "untuned-1.7B":
        memory = Memory.open(run / "memory")
        prompts = [instructed(memory, query) for query in queries]
        model = wellspoken.load(MODEL.format("1.7B"), "bfloat16")
        return map(Reply.of, queries, model.complete(prompts, BRIEFLY))
    if system == "updated":
        run = updated(run, halves(reading.splits(data, corpus))[1])
    location = run / "plain" if system.startswith("plain") else run
    return wellspoken.load(location).answer(queries, Decoding())


def rows_of(sheet, replies, promised):
    """A row for each draft that this sheet's reader marked."""
    read = {r["prompt"]: r for r in reading.read_rows(reading.READINGS) if r["sheet"] == sheet}
    for system, own in replies.items():
        for reply in own:
            marked = read.get(reading.key(reply.query), {"marks": {}})
            if mark := marked["marks"].get(reading.key(reply.query, reply.reply)):
                row = {"sheet": sheet, "system": system, "turn": marked["turn"], "mark": mark}
                sure = {"confidence": reply.confidence, "declined": reply.declined}
                yield row | sure | {"promised": promised} if system == "default" else row


def print_table(rows):
    print("| Sheet | System | Send | Edit | Wrong | Send, routine | Send, problem |")
    for sheet, system in dict.fromkeys((row["sheet"], row["system"]) for row in rows):
        own = [row for row in rows if (row["sheet"], row["system"]) == (sheet, system)]
        marks = Counter(row["mark"] for row in own)
        turns = ([row for row in own if row["turn"] == turn] for turn in ("routine", "problem"))
        cells = [sheet, system, marks["send"], marks["edit"], marks["wrong"], *map(sent, turns)]
        print(f"| {' | '.join(map(str, cells))} |")
        if system == "default":
            surest = sorted(own, key=lambda row: -row["confidence"])[: len(own) // 3]
            given = [row for row in own if not row["declined"]]
            print(f"  Surest third: {sent(surest)}. Not declined: {sent(given)}.", end=" ")
            print(f"Promised: {own[0]['promised']:.0%}.")


def sent(rows):
    return f"{sum(row['mark'] == 'send' for row in rows)} of {len(rows)}"


def main(data, work, *sheets):
    tune_for_models()
    data, work = Path(data), Path(work)
    rows = [row for row in reading.read_rows(RESULTS) if row["sheet"] not in (sheets or SHEETS)]
    for sheet in sheets or SHEETS:
        corpus, replies = sheet.partition("-")[0], {}
        split = "retest" if sheet.endswith("retest") else "test"
        queries, sources = reading.prompts_of(data, corpus, split, PROMPTS)
        for system in SHEETS[sheet]:
            if not (file := work / f"{corpus}-{split}-{system}.jsonl").exists():
                write_replies(drafts(data, work, corpus, system, queries), file)
            replies[system] = read_replies(file)
        replies["person"] = [each.as_reference() for each in replies[system]]
        texts = ([each.reply for each in own] for own in zip(*replies.values(), strict=True))
        reading.write_sheet(work / f"{sheet}.txt", zip(queries, sources, texts, strict=True))
        rows += rows_of(sheet, replies, Policy.read(work / corpus / "policy.json").promised)
    reading.write_rows(RESULTS, rows)
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
