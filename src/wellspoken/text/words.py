"""Words and sentences, in any script.

`words` is for counting, and normalises the text first. `located_words` is for pointing into a
text, and so reads it as it stands.
"""

import unicodedata
from typing import NamedTuple

import regex

# These scripts put no spaces between words, so each of their characters counts as one.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*"
_WORDS = regex.compile(rf"{_RUN}(?:'{_RUN})*|[\p{{L}}\p{{N}}]\p{{M}}*", regex.V1)
# Pre-tokenized corpora write "don ' t" where a model writes "don't".
_SPLIT_CONTRACTION = regex.compile(r"(?<=\w) ' ?(?=(?:s|t|m|d|re|ve|ll)\b)")
_LETTER_OR_MARK = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_LOCATED_WORD = regex.compile(
    rf"{_LETTER_OR_MARK}++(?: ?['’] ?(?:s|t|m|d|re|ve|ll)\b)?|{UNSPACED}", regex.V1
)
# A full stop inside a price or an e-mail address ends nothing, nor does that of "Mr.".
_SENTENCE = regex.compile(
    r"[^\s.!?。！？](?:[^.!?。！？\n]++|[.!?](?=\w)|(?<=\b(?:Mrs?|Ms|Dr))\.)*+[.!?。！？]*+"
)

_FUNCTION_WORDS = frozenset(
    """
    a an the this that these those some any each every either neither no all both few many much
    more most other another such own same i me my mine myself you your yours yourself yourselves
    he him his himself she her hers herself it its itself we us our ours ourselves they them their
    theirs themselves who whom whose which what when where why how am is are was were be been being
    have has had having do does did doing can cannot could may might must shall should will would
    and but or nor so yet if then than because as while until though although whether of at by for
    with without about against between among into onto through during before after above below to
    from up down in out on off over under again once here there not only too very just also now
    i'm i've i'll i'd you're you've you'll you'd he's he'll he'd she's she'll she'd it's it'll it'd
    we're we've we'll we'd they're they've they'll they'd that's that'll there's here's what's who's
    where's how's let's isn't aren't wasn't weren't haven't hasn't hadn't don't doesn't didn't
    can't couldn't won't wouldn't shouldn't mustn't
    """.split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """The lower-cased words of `text`, without punctuation."""
    return _WORDS.findall(_normalized(text))


def _normalized(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    return _SPLIT_CONTRACTION.sub("'", text) if " '" in text else text


def is_content_word(word: str) -> bool:
    """Whether `word` has a letter or digit and is not an English function word."""
    return word.lower() not in _FUNCTION_WORDS and any(map(str.isalnum, word))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in _FUNCTION_WORDS]


class Word(NamedTuple):
    """A lower-cased word, and where it lies in its text, in characters."""

    text: str
    start: int
    end: int


def located_words(text: str) -> list[Word]:
    return [Word(_plain(match[0]), *match.span()) for match in _LOCATED_WORD.finditer(text)]


def plain_words(text: str) -> list[str]:
    """`located_words`, without their places."""
    return list(map(_plain, _LOCATED_WORD.findall(text)))


def _plain(word: str) -> str:
    return word.lower().replace(" ", "").replace("’", "'")


def sentences(text: str) -> list[str]:
    """The sentences of `text`, each a literal stretch of it with its closing mark."""
    return [sentence.rstrip() for sentence in _SENTENCE.findall(text)]
