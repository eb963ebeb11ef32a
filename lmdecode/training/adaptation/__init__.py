"""Fitting a recogniser and its LMs to one collection."""
