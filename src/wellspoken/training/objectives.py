"""The objectives, by name. Each is imported only when a run names it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from wellspoken.errors import unknown

if TYPE_CHECKING:
    from wellspoken.training.objective import Settings

DEFAULT_OBJECTIVE = "ranked"

OBJECTIVES: dict[str, "str | type[Settings]"] = {
    "ranked": "wellspoken.training.default.recipe:RankedSettings",
    "mle": "wellspoken.training.mle:MleSettings",
    # The research tier. The margins were the first default, which explains their name.
    "wellspoken": "wellspoken.research.margins:MarginSettings",
    "attribute": "wellspoken.research.attribute.objective:AttributeSettings",
    "attribute-pairs": "wellspoken.research.attribute.pairs:AttributePairsSettings",
    "contrastive": "wellspoken.research.attribute.contrastive:ContrastiveSettings",
    "unlikelihood": "wellspoken.research.baselines.unlikelihood:UnlikelihoodSettings",
    "adversarial": "wellspoken.research.baselines.adversarial:AdversarialSettings",
    "mmi": "wellspoken.research.baselines.mmi:MmiSettings",
    "deeprl": "wellspoken.research.baselines.deeprl:DeepRlSettings",
    "cvae": "wellspoken.research.baselines.cvae:CvaeSettings",
    "dialogwae": "wellspoken.research.baselines.dialogwae:DialogWaeSettings",
    "gcl": "wellspoken.research.baselines.gcl:GclSettings",
}


def settings_of(objective: str) -> "type[Settings]":
    if objective not in OBJECTIVES:
        raise unknown("objective", objective, OBJECTIVES)
    found = OBJECTIVES[objective]
    return resolve_name(found) if isinstance(found, str) else found
