"""What the language models fixed, for the terminal and as a page."""
