"""What training minimises. A new objective is one file here and one line in `OBJECTIVES`."""

from wellspoken.objectives.attribute import AttributeSettings
from wellspoken.objectives.base import Settings
from wellspoken.objectives.baselines.adversarial import AdversarialSettings
from wellspoken.objectives.baselines.cvae import CvaeSettings
from wellspoken.objectives.baselines.deeprl import DeepRlSettings
from wellspoken.objectives.baselines.dialogwae import DialogWaeSettings
from wellspoken.objectives.baselines.gcl import GclSettings
from wellspoken.objectives.baselines.mmi import MmiSettings
from wellspoken.objectives.contrastive import ContrastiveSettings
from wellspoken.objectives.margins import WellspokenSettings
from wellspoken.objectives.mle import MleSettings
from wellspoken.objectives.ranked import RankedSettings
from wellspoken.objectives.unlikelihood import UnlikelihoodSettings

OBJECTIVES: dict[str, type[Settings]] = {
    "ranked": RankedSettings,
    "wellspoken": WellspokenSettings,
    "mle": MleSettings,
    "attribute": AttributeSettings,
    "contrastive": ContrastiveSettings,
    "unlikelihood": UnlikelihoodSettings,
    "adversarial": AdversarialSettings,
    "mmi": MmiSettings,
    "deeprl": DeepRlSettings,
    "cvae": CvaeSettings,
    "dialogwae": DialogWaeSettings,
    "gcl": GclSettings,
}

DEFAULT_OBJECTIVE = "ranked"
FORMER_DEFAULT = "wellspoken"  # What its own settings and `--persona` imply, where none is named.
PAPERS_OBJECTIVE = "attribute"
