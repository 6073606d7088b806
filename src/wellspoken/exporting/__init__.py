"""A finished model in the forms that servers read."""
