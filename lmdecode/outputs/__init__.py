"""Rendering results in each format, and writing them so that nothing is lost."""
