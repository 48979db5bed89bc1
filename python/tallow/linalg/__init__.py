"""Linear algebra on the last two dimensions of tensors. Any dimensions before those are a batch.

A matrix that is singular, indefinite or not finite where that matters raises LinAlgError. The functions that end in
`_ex` give an `info` for each matrix instead, which is 0 where all went well, and so need not wait for a GPU.
"""

# ruff: noqa: F403
from tallow._types import LinAlgError as LinAlgError
from tallow.linalg._decompositions import *
from tallow.linalg._norms import *
from tallow.linalg._products import *
from tallow.linalg._systems import *
