"""The chat in the terminal."""

from types import SimpleNamespace

import toy

from wellspoken.data import Message
from wellspoken.generation.reply import Completion, Source


def test_a_declined_draft_and_its_sources_are_notes_and_the_draft_is_not_built_on(
    wellspoken, monkeypatch
):
    draft, source = Message("assistant", "It purrs."), Source("document", "<i>pets.md", toy.MARKUP)
    asked = []

    def complete(prompts, decoding):
        asked[:] = [each.content for each in prompts[0].messages]
        return [Completion(draft, confidence=0.12, declined=True, sources=(source,))]

    model = SimpleNamespace(cast=[], complete=complete)
    monkeypatch.setattr("wellspoken.playground.terminal_chat.load", lambda *_, **__: model)
    code, out, notes = wellspoken("chat", "shop", stdin="one\ntwo\n")
    assert (code, out) == (0, "I don't know.\n" * 2)
    for words in ("doubtful to send: It purrs.", "Confidence: 12%", "Document: <i>pets"):
        assert words in notes
    assert asked == ["one", "I don't know.", "two"]
