"""Fitting a decoder's weights and confidences to data."""
