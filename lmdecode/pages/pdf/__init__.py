"""Drawing PDF, and making it searchable."""
