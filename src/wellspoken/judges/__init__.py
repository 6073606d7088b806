"""Judges of replies: how good each one is, what is wrong with it, and which system is better."""
