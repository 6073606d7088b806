"""An OpenAI-compatible server, as a System."""

import json
import os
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
from wellspoken.generation.systems.openai_format import completion_of, request_for
from wellspoken.terminal import note, progress_bar

_REQUESTS_AT_ONCE = 4
_RETRIES = 3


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
        key = credentials.key_for(base_url, options.api_key) or "none"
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
        text, request = "", request_for(prompt, decoding, self.model)
        with (
            self._explaining(),
            self._client.chat.completions.create(**request, stream=True) as parts,
        ):
            for choice in (choice for part in parts for choice in part.choices or ()):
                text += (choice.delta and choice.delta.content) or ""
                yield Completion(
                    Message("assistant", text.strip()), choice.finish_reason == "length"
                )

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
            self._ask_all(missing)
        stored = self._journal.read(keys)
        completions = [completion_of(json.loads(stored[key]), self.location) for key in keys]
        if empty := sum(not completion.text for completion in completions):
            note(f"Empty answers from {self.location}, kept as empty replies: {empty:,}")
        return list(map(Reply.of, queries, completions))

    def finish(self) -> None:
        # Kept any longer, they would stand in for whatever model the server has next.
        self._journal.remove(self._journalled)
        self._journalled = []

    def _ask_all(self, requests: dict[str, dict[str, Any]]) -> None:
        def ask_and_keep(key: str) -> None:
            self._journal.write({key: json.dumps(self._ask(requests[key])).encode()})

        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            with progress_bar("Asking", len(requests), "replies") as bar:
                for request in as_completed([pool.submit(ask_and_keep, key) for key in requests]):
                    request.result()
                    bar.update()
        finally:
            pool.shutdown(cancel_futures=True)

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """The response's first choice."""
        body = self._client.chat.completions.with_raw_response.create(**request).text
        try:
            choice = dict(json.loads(body)["choices"][0])
            dict(choice["message"])
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{self.location} answered {body[:200]!r}, which is no chat completion. Check that "
                "the URL is that of an OpenAI-compatible API, which usually ends in /v1."
            ) from None
        return choice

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
                cause = "has too many requests (429). Try again later."
            elif status in (401, 403):
                cause = (
                    f"refused the key ({status}). Give --api-key, or set WELLSPOKEN_API_KEYS to "
                    "URL=KEY. OPENAI_API_KEY goes only to OPENAI_BASE_URL, or else to OpenAI."
                )
            else:
                cause = f"answered with an error: {error.message[:300]}."
            raise InputError(f"{self.location} {cause} {remark}".strip()) from error
