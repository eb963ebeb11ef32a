"""Recognisers: networks that turn audio or line images into emissions."""
