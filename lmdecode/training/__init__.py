"""Training recognisers and language models, and adapting them to a collection."""
