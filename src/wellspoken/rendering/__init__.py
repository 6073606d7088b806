"""Messages to tokens: chat templates, examples and batches."""
