"""Decoding photos, and reading where and when they were taken."""
