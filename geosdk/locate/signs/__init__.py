"""The signs stage: text in the photo, and the places that it points to."""
