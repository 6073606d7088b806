"""How much of ABCD's personal details does --redact remove, and what else does it change?

    python benchmarks/data/redaction.py DATA/abcd/test.jsonl.gz [NAMES_MODEL]

The details are found by other means than the redactor's. E-mail addresses are words with an @
inside, and telephone numbers are what `phonenumbers` finds. Customers' names are those that the
help desk's log says it pulled up, wherever a word of one is said in that chat.
"""

import json
import re
import sys
import time
from collections import Counter

from phonenumbers import Leniency, PhoneNumberMatcher

from wellspoken.data import ReadOptions, read_corpus

PULLED_UP = re.compile(r"pulled up for (\w{2,}) (\w{2,})\.")
NOT_A_NAME = re.compile(r"\d|^(?:the|account|customer)$", re.IGNORECASE)


def details_of(text):
    words = text.split()
    yield from (("emails", w.partition("@")[0]) for w in words if re.search(r"\w@\w", w))
    for match in PhoneNumberMatcher(text, "US", Leniency.POSSIBLE):
        if sum(map(str.isdigit, match.raw_string)) >= 10 and not match.raw_string.isdigit():
            yield "phones", match.raw_string


def measure(before, after):
    found, left, others = Counter(), Counter(), Counter()
    for old, new in zip(before, after, strict=True):
        logged = PULLED_UP.findall(" ".join(t.content for t in old.turns if t.role == "tool"))
        names = {w.lower() for name in logged for w in name if not NOT_A_NAME.search(w)}
        for was, now in zip(old.turns, new.turns, strict=True):
            for kind, detail in details_of(was.content):
                found[kind] += 1
                left[kind] += detail + "@" * (kind == "emails") in now.content
            for word, written in zip(was.content.split(), now.content.split(), strict=False):
                if said := names & set(re.findall("[a-z]+", word.lower())):
                    if "@" not in word:
                        found["names"] += 1
                        left["names"] += any(name in written.lower() for name in said)
                    continue
                kind = "words with a digit or @" if re.search(r"[\d@]", word) else "other words"
                found[kind] += 1
                left[kind] += word == written
                others[word] += kind == "other words" and word != written
    return {kind: {"found": n, "changed": n - left[kind]} for kind, n in found.items()}, +others


if __name__ == "__main__":
    file, model = sys.argv[1], (sys.argv[2:] or [None])[0]
    before, started = read_corpus(file).conversations, time.perf_counter()
    after = read_corpus(file, ReadOptions(redact=True, names_model=model)).conversations
    seconds = time.perf_counter() - started
    counts, others = measure(before, after)
    print("Other words that changed most:", others.most_common(40), file=sys.stderr)
    row = {"file": file.rpartition("/")[2], "names_model": model or "default"}
    row |= {"turns": sum(len(each.turns) for each in before), "seconds": round(seconds, 1)}
    print(json.dumps(row | counts))
