"""Emissions, the scores that a CTC model gives each label in each frame: dense, sparse and packed."""
