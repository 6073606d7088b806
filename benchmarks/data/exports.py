"""The time and peak memory of `convert` on made-up exports of 100,000 and a million messages.

python benchmarks/data/exports.py [FORMAT...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

WORDS = "the a we you will can rose bed water soon really think café tomorrow maybe 🙂 good".split()  # noqa: SIM905


def messages(count):
    draw, now = random.Random(0), 1_600_000_000
    for number in range(count):
        now += 30_000 if draw.random() < 0.03 else 40
        text = " ".join(draw.choices(WORDS, k=draw.randint(2, 18)))
        yield number, datetime.fromtimestamp(now, UTC), draw.choice(["Ana", "Ben"]), text


def whatsapp(count):
    return (f"[{at:%d/%m/%Y, %H:%M:%S}] {who}: {text}\n" for _, at, who, text in messages(count))


def document(opening, entries):
    yield f'{{{opening}, "messages": [\n'
    for number, entry in enumerate(entries):
        yield ",\n" * bool(number) + json.dumps(entry, indent=1, ensure_ascii=False)
    yield "]}"


def telegram(count):
    entries = (
        {"id": number, "type": "message", "date": at.isoformat(), "from": who, "from_id": who}
        | {"text": text, "text_entities": [{"type": "plain", "text": text}]}
        for number, at, who, text in messages(count)
    )
    return document('"name": "Ana"', entries)


def discord(count):
    entries = (
        {"id": str(number), "type": "Default", "timestamp": at.isoformat(), "content": text}
        | {"author": {"id": "1", "name": who, "nickname": who, "isBot": False, "roles": []}}
        | {"attachments": [], "embeds": [], "stickers": [], "reactions": [], "mentions": []}
        for number, at, who, text in messages(count)
    )
    return document('"guild": {}, "channel": {"name": "garden"}', entries)


def measured(file):
    command = [sys.executable, "-m", "wellspoken", "convert", file, "--reply-as", "Ben"]
    started = time.perf_counter()
    process = subprocess.Popen([*command, "-o", f"{file}.jsonl"], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "gb": round(usage.ru_maxrss / 976562, 2),
    }


if __name__ == "__main__":
    writers = {each.__name__: each for each in (whatsapp, telegram, discord)}
    for name in sys.argv[1:] or writers:
        for count in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "chat.txt" if name == "whatsapp" else "chat.json")
                with file.open("w", encoding="utf-8") as opened:
                    opened.writelines(writers[name](count))
                row = {"format": name, "messages": count, "mb": file.stat().st_size // 10**6}
                print(json.dumps(row | measured(file)), flush=True)
