"""The scene stage: the image encoder, and what its vector is compared with."""
