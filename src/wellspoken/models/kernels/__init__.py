"""Fast paths. Each gives what the model's own pass gives, and is tested against it."""
