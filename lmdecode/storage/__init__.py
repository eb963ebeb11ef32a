"""Safe reading and writing of files, and the folders that models are kept in."""
