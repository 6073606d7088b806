"""Backbones behind one interface: conversations to tokens, tokens to states and to replies."""
