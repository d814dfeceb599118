"""Names for the array types that pass between modules."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int32]
Bools: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.float32] | NDArray[np.float64]
