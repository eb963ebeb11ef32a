"""Recordings: reading them, finding their pauses, and their subtitles."""
