"""The sentences of a reply that can be true or false."""

import regex

from wellspoken.judges.faults.actions import find_claims
from wellspoken.judges.faults.assertions import is_question
from wellspoken.judges.faults.details import find_details
from wellspoken.text.words import content_words, sentences

# Manners, offers of help, and requests for the other person's details.
_POLITE = regex.compile(
    r"""\b(?:thanks?|sorry|apolog\w+|appreciate|welcome|pleasure|glad|happy[ ]to|hello|hi|hey
      | (?:good)?bye|no[ ](?:problem|worries)|to[ ]worry|don['’]t[ ]worry|anything[ ]else
      | (?:good|great|nice|wonderful|lovely)[ ](?:day|one|night|morning|afternoon|evening|rest)
      | let[ ]me|let['’]s|feel[ ]free|moment|minute|hold[ ]on|i[ ](?:\w+[ ])?(?:understand|hope)
      | i(?:['’]ll|[ ]will|[ ]can|[ ]would)[ ](?:\w+[ ]){0,4}(?:help|assist|check|look|try|need)
      | (?:give|tell|provide|send)[ ]me|please[ ](?:provide|share|confirm|wait)|nice[ ]to
      | take[ ]care|obrigad[oa]|agrade\w+|desculp\w+|lamento|olá|prazer|gracias|hola|lo[ ]siento
      | merci|bonjour|désolée?|danke?|hallo|guten|leid|entschuldig\w+|grazie|ciao|buongiorno
      | bedankt|спасибо|здравствуйте|извините)\b
      | 감사|죄송|안녕|반갑|잠시|좋은[ ]?하루|谢谢|感谢|抱歉|[您你]好|不客气|再见|稍等
      | ありがと|申し訳|こんにちは""",
    regex.VERBOSE | regex.IGNORECASE,
)
_CLAUSE_END = regex.compile(r"[,;，、]|\b(?:but|however|that)\b", regex.IGNORECASE)
# A question that tells: "Did you know that ...?"
_TELLING = regex.compile(r"\b(?:did|do) you know (?:that|the|he|she|it|they|there)\b", regex.I)
_TAG = regex.compile(
    r", (?=(?:do|did|have|are|is|would|can) (?:you|that)\b)"
)  # "It is $5, is that OK?"
_ASSENT = frozenset("ok okay alright yes yeah sure great good perfect well oh right got".split())  # noqa: SIM905
_FEWEST_WORDS = 3  # In a clause beside a polite one. Fewer are a name, or more manners.


def claims_of(text: str) -> list[str]:
    """Each is a literal stretch of `text`."""
    return [sentence for sentence in sentences(text) if _is_claim(sentence)]


def _is_claim(sentence: str) -> bool:
    if is_question(sentence) and not sentence.endswith("."):
        before, *tag = _TAG.split(sentence, maxsplit=1)
        tells = bool(tag) and len(content_words(before)) >= _FEWEST_WORDS and _is_claim(before)
        return tells or _TELLING.search(sentence) is not None
    if not _POLITE.search(sentence):
        return len(sentence) > 2 and not _ASSENT.issuperset(content_words(sentence))  # Nor "1."
    # "Sorry, but it costs $5" and "I am happy to say I have refunded you" claim something.
    plain = (clause for clause in _CLAUSE_END.split(sentence) if not _POLITE.search(clause))
    return (
        any(len(content_words(clause)) >= _FEWEST_WORDS for clause in plain)
        or any(detail.kind != "name" for detail in find_details(sentence))
        or any(find_claims(sentence))
    )
