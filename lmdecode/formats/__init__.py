"""The files that lmdecode reads and writes."""
