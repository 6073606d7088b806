"""What a user can say about a file when it cannot be worked out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """How to read data. Every field is plain JSON, so that a run folder can store it."""

    format: str | None = None
    prompt_column: str | None = None
    reply_column: str | None = None
    system_column: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    conversation_columns: tuple[str, ...] = ()
    order_column: str | None = None
    reply_as: str | None = None
    skip_speakers: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    literal_quotes: bool = False

    def __post_init__(self) -> None:
        for field in ("conversation_columns", "skip_speakers"):
            given = getattr(self, field) or ()
            object.__setattr__(self, field, (given,) if isinstance(given, str) else tuple(given))
