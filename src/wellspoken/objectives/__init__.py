"""What training minimises. A new objective is one file here and one line in `OBJECTIVES`."""

from wellspoken.objectives.attribute import AttributeSettings
from wellspoken.objectives.base import Settings
from wellspoken.objectives.contrastive import ContrastiveSettings
from wellspoken.objectives.distillation import WellspokenSettings
from wellspoken.objectives.mle import MleSettings
from wellspoken.objectives.unlikelihood import UnlikelihoodSettings

OBJECTIVES: dict[str, type[Settings]] = {
    "wellspoken": WellspokenSettings,
    "mle": MleSettings,
    "attribute": AttributeSettings,
    "contrastive": ContrastiveSettings,
    "unlikelihood": UnlikelihoodSettings,
}

DEFAULT_OBJECTIVE = "attribute"
