"""The default objective. `recipe.py` has its steps, in order."""
