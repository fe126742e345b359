"""The synthetic starter library: procedural takes of a humanoid, and captions for them."""
