"""Scores for a system's replies, intervals between two systems, and a look at a corpus."""
