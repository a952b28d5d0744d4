"""Finding what the words of a question stand for: names, kinds of place, numbers and dates."""
