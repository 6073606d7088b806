"""Kinds of file and where they come from: text, JSON, tables, archives, folders and downloads."""
