"""Texts as words, n-grams and vectors. Importing this does not load torch."""
