"""The hits of a search, in the terminal and as a page."""
