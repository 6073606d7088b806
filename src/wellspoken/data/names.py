"""One spelling for a speaker's name, however an app or a terminal dressed it."""

import re
import unicodedata
from functools import lru_cache

COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = re.compile("[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


@lru_cache(maxsize=65536)
def plain_name(name: str) -> str:
    visible = _INVISIBLE.sub("", COLOUR_CODE.sub("", name))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """Equal for one speaker's names."""
    return plain_name(name).casefold()
