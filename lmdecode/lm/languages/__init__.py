"""Models of the languages of the `wordfreq` package, and telling which one a text is in."""
