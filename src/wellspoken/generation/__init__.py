"""Replies: one sampler over a model in memory, and Systems, which are anything that replies."""
