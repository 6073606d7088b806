"""Finds statements of fact or policy that hold no number, such as "The laces are brown"."""

from collections.abc import Iterator

import regex

from wellspoken.judges.faults.details import Detail
from wellspoken.text.words import content_words, sentences

_OPENER = (
    r"(?:(?:ok|okay|alright|yes|no|sure|great|well|so|and|but|also|sorry|unfortunately|actually"
    r"|however|then|good[ ]news|it[ ](?:looks|seems|appears)(?:[ ]like|[ ]that)?"
    r"|looks[ ]like|i[ ](?:can[ ])?see(?:[ ]that)?)\b[ ,-]{0,3}){0,3}"
)
_VERB = (
    r"(?:is|are|was|were|has|have|will|can|cannot|should|does|do|comes?|costs?|takes?|gets?"
    r"|lasts?|includes?|offers?|allows?|expires?|depends?|requires?|runs?|ships?)(?:n['’]?t)?\b"
)
# A clause about a thing or a rule, not about what the speaker feels or is going to do.
_ASSERTION = regex.compile(
    rf"""(?:^|[,;][ ]|[ ](?:and|but)[ ]){_OPENER}(?:
        (?:the|our|your|all|an?|this|these|those|each|every)[ ](?:[\w'’-]{{1,20}}[ ]){{1,6}}?{_VERB}
      | (?:they|it|there|these|those)(?:['’](?:s|re|ll)\b|[ ](?:\w{{2,10}}ly[ ])?{_VERB})
      | (?:\w{{2,20}}[ ]){{0,2}}\w{{2,20}}[^\Wsui']s[ ](?:are|can|cannot|get|have|come)\b
      | we[ ](?:(?:do[ ]not|don['’]t|do|only|also)[ ])?
        (?:offer|accept|allow|charge|sell|carry|have)\b
      | you(?:['’]ll|[ ]will|[ ]should|[ ]can|[ ]may)[ ](?:\w{{2,10}}[ ])?
        (?:receive|get|return|use)\b
      | you(?:['’]re|[ ]are|[ ]do)?[ ](?:not[ ])?(?:eligible|entitled|qualify|owe)\b
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)
# Advice, manners and promises to look: none of them can be true or false.
_NOT_FACTUAL = regex.compile(
    r"\b(?:let me|let['’]?s|i['’]ll|i will|i can|please|thank|thanks|pleasure|good idea|glad|"
    r"happy to|anything else|apologi[sz]e|frustrating|understand|no problem|hope|might|maybe|"
    r"sometimes|try to)\b",
    regex.IGNORECASE,
)
_QUESTION = regex.compile(
    rf"{_OPENER}(?:what|which|who|how|why|where|is|are|do|does|did|can|could|would|may|have)\b",
    regex.VERBOSE | regex.IGNORECASE,
)
_STEM = 5  # Letters: enough to match "delivered" with "delivery".


def find_assertions(text: str) -> Iterator[Detail]:
    """Each sentence that states a fact, with the stems of its content words as its key."""
    for sentence in sentences(text):
        clause = None if is_question(sentence) else _ASSERTION.search(sentence)
        if clause and not _NOT_FACTUAL.search(sentence, pos=clause.start()):
            said = stems(sentence[clause.start() :])
            if len(said) > 1:  # "It depends" states too little.
                yield Detail("fact", sentence, " ".join(sorted(said)))


def is_question(sentence: str) -> bool:
    """Whether `sentence` asks something. In a chat, the question mark is often left out."""
    return sentence.endswith(("?", "？", "؟")) or _QUESTION.match(sentence) is not None


def stems(text: str) -> set[str]:
    """The beginnings of the content words of `text`."""
    return {word.removesuffix("s")[:_STEM] for word in content_words(text)}
