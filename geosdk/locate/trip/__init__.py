"""Locating the photos of a trip together, by the fixes around each and by what its neighbours show."""
