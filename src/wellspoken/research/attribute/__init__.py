"""Attribute-aware contrastive learning (Tan et al.), and its naive variant."""
