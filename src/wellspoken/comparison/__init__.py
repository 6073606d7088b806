"""Several systems on the same prompts: intervals, a verdict, and a page to read."""
