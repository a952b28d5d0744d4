"""The clues stage: telling details of the photo, and which of them a result cites."""
