"""The training loop that recognisers and language models share."""
