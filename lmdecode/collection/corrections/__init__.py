"""Writing a proofreader's corrections back into pages and subtitles."""
