"""Scores for what makes a reply good: text in, number out. Importing this does not load torch."""

from wellspoken.attributes.scorers import ATTRIBUTES, Scorers
from wellspoken.attributes.text import is_content_word, words
from wellspoken.attributes.vectors import DEFAULT_VECTORS, load_vectors

__all__ = ["ATTRIBUTES", "DEFAULT_VECTORS", "Scorers", "is_content_word", "load_vectors", "words"]
