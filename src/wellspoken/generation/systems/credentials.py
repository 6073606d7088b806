"""Which key goes to which server. A key never goes to one that it was not given for."""

import os
import re
from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from wellspoken.errors import InputError

# One key for a command's only server, or a key for each URL.
ApiKey = str | Mapping[str, str]

_OPENAI = "https://api.openai.com"
_FOR_A_URL = re.compile(r"(https?://[^=?]+)=(.+)", re.IGNORECASE)


def parse_keys(given: Iterable[str], source: str) -> ApiKey | None:
    """`KEY`, or any number of `URL=KEY`."""
    texts = list(given)
    matches = [match for text in texts if (match := _FOR_A_URL.fullmatch(text))]
    if len(matches) == len(texts):
        return {match[1]: match[2] for match in matches} or None
    if len(texts) > 1 or is_url(texts[0]) or not source.startswith("--"):
        raise InputError(f"In {source}, give each key as URL=KEY, with no query in the URL.")
    return texts[0]


def key_for(url: str, given: ApiKey | None) -> str | None:
    stored = parse_keys(os.environ.get("WELLSPOKEN_API_KEYS", "").split(), "WELLSPOKEN_API_KEYS")
    for keys in filter(None, (given, stored)):
        if isinstance(keys, str):
            return keys
        if fitting := [each for each in keys if _is_within(url, each)]:
            return keys[max(fitting, key=len)]
    return os.environ.get("OPENAI_API_KEY") if is_openai(url) else None


def check_one_recipient(given: ApiKey | None, locations: Iterable[object]) -> None:
    """Refuse a key that names no server, where the command's `locations` name several."""
    urls = [each for each in locations if isinstance(each, str) and is_url(each)]
    if isinstance(given, str) and len(set(map(_origin, urls))) > 1:
        raise InputError(
            "The command names several servers, and the key would go to all of them. Say which "
            "one it is for: --api-key URL=KEY."
        )


def is_openai(url: str) -> bool:
    """Whether the variables of OpenAI's client are meant for this server."""
    return _origin(url) == _origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI)


def ambient_headers() -> list[str]:
    """The headers that OpenAI's client fills from those variables."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    return ["OpenAI-Organization", "OpenAI-Project", *names]


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def is_on_this_machine(url: str) -> bool:
    host = _origin(url)[1]
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost"


def _is_within(url: str, base: str) -> bool:
    path, start = (
        f"{urlsplit(each).path.rstrip('/').removesuffix('/chat/completions')}/"
        for each in (url, base)
    )
    return _origin(url) == _origin(base) and path.startswith(start)


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return "", url, 0
    return parts.scheme, parts.hostname or "", port
