"""Text: alphabets, normalisation, transcripts and error rates."""
