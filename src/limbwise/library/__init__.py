"""A folder of motion files: found, normalised, split and checked."""
