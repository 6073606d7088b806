"""Scores for what makes a reply good, and their good and bad bins."""
