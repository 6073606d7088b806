"""Judges of replies: how good each one is, and what is wrong with it."""

from wellspoken.evaluation.judge.faults import FAULTS, SERIOUS_FAULTS, Assessment, Fault
from wellspoken.evaluation.judge.local import LocalJudge
from wellspoken.evaluation.judge.repeats import is_looping

__all__ = ["FAULTS", "SERIOUS_FAULTS", "Assessment", "Fault", "LocalJudge", "is_looping"]
