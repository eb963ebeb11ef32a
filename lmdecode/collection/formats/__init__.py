"""The output formats. Each is a pure function of a document."""
