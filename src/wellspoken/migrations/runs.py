"""Run folders of earlier releases.

Version 1 has no start time, no tools in its conversations, and no inherited conversations. Before
version 3, a run did not record how its data was read, and its card quoted its system text.
"""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

DRAFTS_OF_VERSION_1 = ("data.json.partial", "model.partial")

_CORRECTED_RENDERING = (
    "An earlier release of wellspoken began this run, and rendering has been corrected since: tool "
    "calls, their results and the list of tools are kept, and text that spells a control token "
    "stays text. That changes the tokens of data that holds any of these. Finish the run with the "
    "release that began it, or train afresh in another --out."
)


def migrated_facts(facts: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """The contents of `data.json`, which is written as a run begins."""
    return {"started": datetime.fromtimestamp(file.stat().st_mtime).isoformat(), **facts}


def stores_inherited_conversations(version: int) -> bool:
    """Otherwise they are still in the parent run's folder."""
    return version >= 2


def has_its_sources_files(version: int) -> bool:
    """Otherwise its model's files are in the terms of one release of `transformers`."""
    return version >= 2


def has_todays_stand_ins(version: int) -> bool:
    """Otherwise redacting its data again would not give what it began to train on."""
    return version >= 3


def remedy_for_other_tokens(version: int) -> str | None:
    """Why the same data can give other tokens than the run began with."""
    return _CORRECTED_RENDERING if version == 1 else None


def without_system_text(card: str) -> str:
    return re.sub(r'(?m)^system = ".*"\n', "", card)
