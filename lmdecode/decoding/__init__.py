"""The decoder: from emissions to transcripts."""
