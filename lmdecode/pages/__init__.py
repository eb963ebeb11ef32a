"""Scanned pages: images, PDF, lines and their geometry, ALTO and PAGE."""
