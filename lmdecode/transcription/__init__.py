"""From inputs to documents: the transcriber, live streams and Ray."""
