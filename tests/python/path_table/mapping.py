"""How a primitive runs under vmap."""

import numpy as np
import torch

from path_table import Row

ROWS = [
    Row("any: vmap within a primitive's batch", torch.vmap(torch.mm), np.matmul, [(5, 30, 20), (5, 20, 40)]),
    Row(
        "any: vmap by a loop",
        torch.vmap(torch.vmap(torch.mm, (0, None)), (None, 0)),
        lambda a, b: a[None] @ b[:, None],
        [(3, 30, 20), (2, 20, 40)],
    ),
]
