"""What BLEU is worth on these corpora: the score of one reply that is given to every prompt.

python benchmarks/quality/constant_reply.py DATA_FOLDER
"""

import json
import sys
from pathlib import Path

from systems import FILES, Place

from wellspoken.data import pairs_of, read_corpus
from wellspoken.evaluation.agreement import bleu, smoothed_bleu
from wellspoken.generation.reply import Reply

REPLY = "I'm sorry , but I don't know what you mean ."


def main(data):
    for corpus in FILES:
        pairs = pairs_of(read_corpus(Place(data, data).file(corpus, "test")).conversations)
        replies = [Reply(pair.exchange.context, pair.reply, REPLY) for pair in pairs]
        scores = {"bleu": bleu(replies), "smoothed_bleu": smoothed_bleu(replies)}
        row = {name: each.score for name, each in scores.items()}
        print(json.dumps({"corpus": corpus, "replies": len(replies)} | row))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
