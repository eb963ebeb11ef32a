"""Loading recordings, images and pages."""
