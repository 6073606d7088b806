"""Stylometry and style embeddings, which carry over to speakers whom training never saw."""
