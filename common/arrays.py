"""Names for array types. Shapes, units and frames are stated where they are used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Table = Any  # a record array
Record = Any  # one of its elements; kernels read the fields as attributes
