"""Time and peak memory of each feature through each interface. docs/benchmarks.md gives the method."""

from importlib import import_module

from benchmarks.speed.inputs import Inputs
from limbwise.model.allocator import keep_freed_memory


def run_section(name: str, inputs: Inputs) -> None:
    if name == "training":
        keep_freed_memory()  # as a stage does
    import_module(f"benchmarks.speed.{name}").run(inputs)
