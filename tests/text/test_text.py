import pytest

from wellspoken.text.words import is_content_word, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Water it, TWICE!", ["water", "it", "twice"]),
        ("I don’t, I ’ m sure", ["i", "don't", "i'm", "sure"]),
        ("say ' thanks ' twice", ["say", "thanks", "twice"]),
        ("Привет, МИР", ["привет", "мир"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("我爱Python。", ["我", "爱", "python"]),
        ("cafe\u0301 café", ["café", "café"]),
        ("?! 🙂", []),
    ],
)
def test_words_are_lower_cased_in_any_script(text, expected):
    assert words(text) == expected


def test_content_words_exclude_function_words_and_punctuation():
    candidates = ["The", "tulip", "don't", "...", "48213", "мир"]
    assert list(filter(is_content_word, candidates)) == ["tulip", "48213", "мир"]
