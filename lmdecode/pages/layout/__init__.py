"""Finding the lines of a scanned page, and their reading order."""
