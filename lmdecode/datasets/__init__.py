"""Finding inputs, and reading the lists, references, labels and hotwords that users bring."""
