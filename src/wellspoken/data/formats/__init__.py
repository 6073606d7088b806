"""Layouts of records, rows and lines. `registry.py` lists them."""
