"""Array types."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
"""A NumPy array of floating-point numbers."""

Array: TypeAlias = Any
"""A NumPy array or a torch tensor, handled through the array API."""
