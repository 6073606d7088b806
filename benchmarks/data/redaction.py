"""How many personal details does redaction remove, what else does it change, and how fast?

    OMP_NUM_THREADS=1 python benchmarks/data/redaction.py FILE [NAMES_MODEL]

FILE is one of ABCD's, whose details are known, or another, such as one that is anonymised already.
ABCD's details are found by other means than the redactor's. E-mail addresses are words with an @
inside. Telephone numbers are ten digits in several groups, or the ten digits that answer a question
for a phone number. Customers' names are those that the help desk's log says it pulled up, wherever
a word of one is said in that chat.

Times are the processor's. Loading the tagger and the word lists is timed apart, on made-up lines.
"""

import json
import re
import sys
import time
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from wellspoken.data import ReadOptions, read_corpus
from wellspoken.data.conversation import Conversation, ending_with_user

PULLED_UP = re.compile(r"pulled up for (\w{2,}) (\w{2,})\.")
NOT_A_NAME = re.compile(r"\d|^(?:the|account|customer)$", re.IGNORECASE)
DIGIT_GROUPS = re.compile(r"(?<!\w)\d[\d ().-]*\d(?!\w)")
WARM_UP = (
    "I spoke to Xolani about it, and my password is qwzx.",
    "O meu nome é Joana Pires, e a minha senha é qwzx.",
    "제 이름은 김민준입니다.",
)


def contacts_in(text, question):
    yield from (
        ("emails", w.partition("@")[0] + "@") for w in text.split() if re.search(r"\w@\w", w)
    )
    for number in DIGIT_GROUPS.findall(text):
        is_asked_for = "phone" in question.lower() and number == text.strip()
        if sum(map(str.isdigit, number)) == 10 and (is_asked_for or not number.isdigit()):
            yield "phones", number


def details_left(before, after):
    found, left = Counter(), Counter()
    for old, new in zip(before, after, strict=True):
        logged = PULLED_UP.findall(" ".join(t.content for t in old.turns if t.role == "tool"))
        names = {w.lower() for name in logged for w in name if not NOT_A_NAME.search(w)}
        questions = ["", *(turn.content for turn in old.turns)]
        for question, was, now in zip(questions, old.turns, new.turns, strict=False):
            for kind, detail in contacts_in(was.content, question):
                found[kind] += 1
                left[kind] += detail in now.content
            for counts, turn in ((found, was), (left, now)):
                words = (word for word in turn.content.lower().split() if "@" not in word)
                counts["names"] += sum(bool(names & set(re.findall("[a-z]+", w))) for w in words)
    return {kind: {"found": n, "swapped": n - left[kind]} for kind, n in found.items() if n}


def changed_words(before, after):
    for old, new in zip(before, after, strict=True):
        for was, now in zip(old.turns, new.turns, strict=True):
            if was.content != now.content:
                words = was.content.split()
                edits = SequenceMatcher(None, words, now.content.split(), False).get_opcodes()
                yield from (w for tag, a, b, *_ in edits if tag != "equal" for w in words[a:b])


def timed(conversations, options):
    started = time.process_time()
    from wellspoken.data.privacy.redaction import redact

    return redact(conversations, options), time.process_time() - started


if __name__ == "__main__":
    file, model = Path(sys.argv[1]), (sys.argv[2:] or [None])[0]
    before = read_corpus(file).conversations
    options = ReadOptions(redact="auto", names_model=model)
    _, loading = timed([Conversation(ending_with_user([each])) for each in WARM_UP], options)
    result, seconds = timed(before, options)
    changed = Counter(changed_words(before, result.conversations))
    print("Words that changed most:", changed.most_common(60), file=sys.stderr)
    turns = [turn for each in before for turn in each.turns]
    row = {"file": f"{file.parent.name}/{file.name}", "names_model": model or "default"}
    row |= {"turns": len(turns), "loading_seconds": round(loading, 2), "seconds": round(seconds, 2)}
    row |= {"turns_a_second": round(len(turns) / seconds)}
    row |= {"words": sum(len(turn.content.split()) for turn in turns), "changed": changed.total()}
    known = details_left(before, result.conversations) if file.parent.name == "abcd" else {}
    print(json.dumps(row | known))
