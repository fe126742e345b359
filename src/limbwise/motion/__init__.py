"""Skeletons, kinematics, features, retargeting and clean-up: arrays in, arrays out, no files."""
