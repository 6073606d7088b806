"""A small, model-written corpus for the demo: chats with a garden shop's assistant."""

from pathlib import Path

TRAIN = Path(__file__).with_name("train.jsonl")
TEST = Path(__file__).with_name("test.jsonl")
