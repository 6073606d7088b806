"""How someone speaks, from a few of their lines. This is what enrols new speakers."""
