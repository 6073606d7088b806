"""Replies from a model."""
