"""The store of documents, their exports and their corrections."""
