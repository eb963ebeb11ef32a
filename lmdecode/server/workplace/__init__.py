"""The pages on which people add to a collection, and browse, search, proofread and export it."""
