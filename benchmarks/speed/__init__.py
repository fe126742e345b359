"""Time and peak memory of each feature through each interface. docs/benchmarks.md gives the method."""
