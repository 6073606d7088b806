"""The six methods that the paper compares itself with."""
