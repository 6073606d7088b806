"""All that is needed only to open what earlier releases stored, with a module for each format.

Replies files need none: lines without a version are still what other programs write.
"""
