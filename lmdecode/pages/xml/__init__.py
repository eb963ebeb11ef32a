"""ALTO and PAGE XML: read, written and patched."""
