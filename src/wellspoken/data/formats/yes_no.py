"""A yes or a no, as programs, databases and spreadsheets save one."""

from typing import Any

# Spreadsheets write TRUE and FALSE in their user's language, and Access writes -1 for true.
_YES = "true t yes y on checked 1 -1 wahr ja vrai oui verdadero sí si verdadeiro sim vero waar"
_NO = "false f no n off unchecked 0 falsch nein faux non falso não onwaar nee"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_BLANKS = ("", "none", "null", "nan", "<na>", "\\n")  # The last is PostgreSQL's \N.


def yes_or_no(value: Any) -> bool | None:
    """None if the value is neither."""
    if isinstance(value, list | dict):
        return None
    word, _, decimals = _spelt(value).replace(",", ".").partition(".")
    return None if decimals.strip("0") else _ANSWERS.get(word)


def is_blank(value: Any) -> bool:
    return _spelt(value) in _BLANKS


def _spelt(value: Any) -> str:
    return str(value).strip().casefold()
