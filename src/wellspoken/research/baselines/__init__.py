"""The methods that Tan et al. compare theirs with, and unlikelihood training."""
