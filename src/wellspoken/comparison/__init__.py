"""Systems on the same prompts: `evaluate` for one, `compare` for several, by one path."""
