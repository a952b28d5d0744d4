"""The recipe of the borders that ship beside the world snapshot."""
