"""Keyword search in the emissions, which still hold the words that a transcript has wrong."""
