"""Language models fitted to a recogniser's labels, for the search to use."""
