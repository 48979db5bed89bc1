"""The named tuples that ops return, such as that of `max`. Pickle finds them here."""

from tallow._types import RESULT_TYPES, result_type

_FIELDS = """
    cummax cummin kthvalue max median min mode nanmedian sort topk: values indices
    aminmax: min max
    frexp: mantissa exponent
    geqrf: a tau
    histogram histogramdd: hist bin_edges
    linalg_cholesky_ex: L info
    linalg_eig linalg_eigh: eigenvalues eigenvectors
    linalg_inv_ex: inverse info
    linalg_ldl_factor: LD pivots
    linalg_ldl_factor_ex: LD pivots info
    linalg_lstsq: solution residuals rank singular_values
    linalg_lu lu_unpack: P L U
    linalg_lu_factor: LU pivots
    linalg_lu_factor_ex: LU pivots info
    linalg_qr qr: Q R
    linalg_slogdet slogdet: sign logabsdet
    linalg_solve_ex: result info
    linalg_svd: U S Vh
    svd: U S V
    triangular_solve: solution cloned_coefficient
"""

for _line in _FIELDS.strip().splitlines():
    _names, _fields = _line.split(":")
    for _name in _names.split():
        result_type(_name, _fields)

all_return_types = list(RESULT_TYPES.values())


def __getattr__(name: str) -> type:
    name = name.removesuffix("_out")
    if name not in RESULT_TYPES:
        raise AttributeError(f"module 'torch.return_types' has no attribute {name!r}")
    return RESULT_TYPES[name]
