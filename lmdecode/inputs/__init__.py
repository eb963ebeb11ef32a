"""Finding inputs, and reading the lists, labels and emissions that users bring."""
