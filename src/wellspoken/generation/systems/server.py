"""An OpenAI-compatible server, as a System."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from wellspoken.cache import DiskCache
from wellspoken.data import Message, Prompt
from wellspoken.data.reading import listing
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems import credentials
from wellspoken.generation.systems.base import ServerOptions, System
from wellspoken.generation.systems.openai_format import completion_of, request_for, words_of
from wellspoken.terminal import note, progress_bar

_REQUESTS_AT_ONCE = 4
_RETRIES = 3
_NO_KEY = "none"
# How OpenAI's reasoning models refuse an option.
_UNSUPPORTED = re.compile(r"Unsupported \w+: \W*(max_tokens|temperature|top_p|seed)\b")


class Server(System):
    """Named by its URL, which may end in `#MODEL`."""

    def __init__(self, location: str | Path, server: ServerOptions | None = None) -> None:
        if not find_spec("openai"):
            raise InputError(
                "Asking a server is an extra. In a clone, run: pip install '.[server]'"
            )
        import openai

        options = server or ServerOptions()
        try:
            address = urlsplit(str(location))
            is_whole = bool(address.hostname) and address.port != 0
        except ValueError:
            is_whole = False
        if not is_whole:
            raise InputError(f"{location} is no whole URL. Write it as http://localhost:8000/v1.")
        # A password or a key in the URL must not reach reports and messages.
        public = address._replace(netloc=address.netloc.rpartition("@")[2], query="")
        super().__init__(public.geturl())
        self._name = unquote(address.fragment) or public.netloc
        self._model = unquote(address.fragment) or options.model or os.environ.get("OPENAI_MODEL")
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        base_url = address._replace(path=path, query="", fragment="").geturl()
        key = credentials.key_for(base_url, options.api_key) or _NO_KEY
        withheld = [] if credentials.is_openai(base_url) else credentials.ambient_headers()
        headers: dict[str, Any] = {n: openai.omit for n in withheld if n.lower() != "authorization"}
        self._client = openai.OpenAI(
            base_url=base_url,
            default_query=dict(parse_qsl(address.query)),
            default_headers=headers | {"Authorization": f"Bearer {key}"},
            api_key=key,
            timeout=options.timeout,
            max_retries=_RETRIES,
        )
        self._journal = DiskCache("replies", "unfinished")
        self._journalled: list[str] = []
        self._unsupported: set[str] = set()

    @classmethod
    def handles(cls, location: str) -> bool:
        return credentials.is_url(location)

    @property
    def is_remote(self) -> bool:
        return not credentials.is_on_this_machine(self.location)

    @property
    def name(self) -> str:
        return self._name

    @property
    def identity(self) -> str:
        return f"{self.location} {self.model}"

    @cached_property
    def model(self) -> str:
        """The one that was named, or else the only one that the server has."""
        if self._model:
            return self._model
        with self._explaining("If it lists no models, name one with --model."):
            names = [each.id for each in self._client.models.list()]
        if len(names) != 1:
            raise InputError(
                f"{self.location} serves {listing(names)}. Name one with --model, or end the URL "
                "with #NAME."
            )
        return names[0]

    def open(self) -> None:
        note(f"Asking {self.model} at {self.location}.")

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        with self._explaining():
            choices = [self._ask(request_for(each, decoding, self.model)) for each in prompts]
        return [completion_of(choice, self.location) for choice in choices]

    def complete_gradually(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        if prompt.tools:  # A call is of no use until it is whole.
            yield from self.complete([prompt], decoding)
            return
        text, choice = "", None
        request = request_for(prompt, decoding, self.model) | {"stream": True}
        with self._explaining(), self._send(request).parse() as parts:
            for choice in (choice for part in parts for choice in part.choices or ()):
                text += (choice.delta and (choice.delta.content or choice.delta.refusal)) or ""
                said = Message("assistant", words_of(text))
                yield Completion(said, choice.finish_reason == "length")
        if choice is None:
            raise self._no_completion("without a stream")

    def answer(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        """Each reply is on disk from when it arrives until `finish`, so a failure loses none."""
        requests = [request_for(query.prompt, decoding, self.model) for query in queries]
        keys = [json.dumps([str(self._client.base_url), request]) for request in requests]
        self._journalled += keys
        stored = self._journal.read(keys)
        if stored:
            note(f"Reusing {len(stored):,} replies that arrived before an earlier try ended.")
        missing = {key: r for key, r in zip(keys, requests, strict=True) if key not in stored}
        remark = "The replies so far are kept, and the same command goes on from them."
        with self._explaining(remark):
            refusals = self._ask_all(missing)
            if refusals and len(refusals) == len(set(keys)):
                raise refusals[0]
        if refusals:
            first = self._words(refusals[0])
            note(f"Prompts that {self.location} refused: {len(refusals):,}. {first}")
        stored = self._journal.read(keys)
        choices = (json.loads(stored.get(key, b"{}")) for key in keys)
        return self._replies(queries, [completion_of(each, self.location) for each in choices])

    def finish(self) -> None:
        # Kept any longer, they would stand in for whatever model the server has next.
        self._journal.remove(self._journalled)
        self._journalled = []

    def _ask_all(self, requests: dict[str, dict[str, Any]]) -> list[Any]:
        """Return the errors that a prompt itself drew, as by its length or a content filter."""
        import openai

        def ask_and_keep(key: str) -> None:
            try:
                self._journal.write({key: json.dumps(self._ask(requests[key])).encode()})
            except openai.APIStatusError as error:
                if error.status_code not in (400, 413, 422):
                    raise
                refusals.append(error)

        refusals: list[Any] = []
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            with progress_bar("Asking", len(requests), "replies") as bar:
                for request in as_completed([pool.submit(ask_and_keep, key) for key in requests]):
                    request.result()
                    bar.update()
        finally:
            pool.shutdown(cancel_futures=True)
        return refusals

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """The response's first choice."""
        body = self._send(request).text
        try:
            choice = dict(json.loads(body)["choices"][0])
            dict(choice["message"])
        except (ValueError, LookupError, TypeError):
            raise self._no_completion(repr(body[:200])) from None
        return choice

    def _send(self, request: dict[str, Any]) -> Any:
        """The raw response, to the request without the options that this model has refused."""
        import openai

        sent = {name: value for name, value in request.items() if name not in self._unsupported}
        if "max_tokens" in request.keys() - sent.keys():
            sent["max_completion_tokens"] = request["max_tokens"]
        try:
            return self._client.chat.completions.with_raw_response.create(**sent)
        except openai.BadRequestError as error:
            if not (found := _UNSUPPORTED.search(error.message)) or found[1] not in sent:
                raise
            if found[1] not in {"max_tokens", *self._unsupported}:
                note(f"{self.model} takes no {found[1]}, so it samples by its own default.")
            self._unsupported.add(found[1])
        return self._send(request)

    def _no_completion(self, answer: str) -> InputError:
        return InputError(
            f"{self.location} answered {answer}, which is no chat completion. Check that the URL "
            "is that of an OpenAI-compatible API, which usually ends in /v1."
        )

    def _words(self, error: Any) -> str:
        said = error.body.get("message") if isinstance(error.body, dict) else None
        text, key = str(said or error.message), self._client.api_key
        text = text if key == _NO_KEY else text.replace(key, "KEY")
        return f"It says: {text[:300]!r}."

    @contextmanager
    def _explaining(self, remark: str = "") -> Iterator[None]:
        """Explain the client's errors, which come only once its retries are spent."""
        import openai

        try:
            yield
        except openai.APIError as error:
            status = getattr(error, "status_code", None)
            if isinstance(error, openai.APITimeoutError):
                cause = "did not answer in time. Raise --timeout."
            elif isinstance(error, openai.APIConnectionError):
                cause = "cannot be reached. Check the URL, and that the server is running."
            elif status == 429:
                cause = f"has too many requests, or your quota is spent (429). {self._words(error)}"
            elif status in (401, 403):
                cause = (
                    f"refused the key ({status}). {self._words(error)} Give --api-key, or set "
                    "WELLSPOKEN_API_KEYS to URL=KEY. OPENAI_API_KEY goes only to OPENAI_BASE_URL, "
                    "or else to OpenAI."
                )
            else:
                cause = f"answered with an error ({status or 'in a stream'}). {self._words(error)}"
            raise InputError(f"{self.location} {cause} {remark}".strip()) from error
