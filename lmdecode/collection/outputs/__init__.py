"""Writing exports as they are finished, so that nothing is lost."""
