"""The faults that rules can find, and what people's own replies show to be normal."""
