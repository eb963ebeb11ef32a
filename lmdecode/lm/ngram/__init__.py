"""N-gram models in KenLM's formats: reading, training, mixing and pruning them."""
