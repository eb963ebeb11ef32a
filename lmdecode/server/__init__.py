"""`lmdecode serve`: a service for other programs, and a workplace for people."""
