"""The recipe of the catalogue's built files: kinds of place and brands."""
