"""Language models as GGUF, converted or ready-made."""
