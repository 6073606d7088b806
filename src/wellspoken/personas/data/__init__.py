"""Scripts as snippets, bags of them, and their labels."""
