"""Values beside the picture that they came from."""
