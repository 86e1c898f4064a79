"""Names for the types of arrays that the solvers pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]
Record = Any  # One element of a structured array. Compiled code reads its fields as attributes.
