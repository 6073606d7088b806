"""Whether what a reply claims is borne out by its sources."""

from wellspoken.judges.support.check import Checked, Support

__all__ = ["Checked", "Support"]
