"""Loading and running a Hugging Face model: adapters, quantisation, devices."""
