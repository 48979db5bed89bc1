"""Special functions, under SciPy's names."""

from tallow._C import _airy_ai as airy_ai
from tallow._C import _bessel_j0 as bessel_j0
from tallow._C import _bessel_j1 as bessel_j1
from tallow._C import _bessel_y0 as bessel_y0
from tallow._C import _bessel_y1 as bessel_y1
from tallow._C import _chebyshev_polynomial_t as chebyshev_polynomial_t
from tallow._C import _chebyshev_polynomial_u as chebyshev_polynomial_u
from tallow._C import _chebyshev_polynomial_v as chebyshev_polynomial_v
from tallow._C import _chebyshev_polynomial_w as chebyshev_polynomial_w
from tallow._C import _entr as entr
from tallow._C import _erfcx as erfcx
from tallow._C import _hermite_polynomial_h as hermite_polynomial_h
from tallow._C import _hermite_polynomial_he as hermite_polynomial_he
from tallow._C import _i0e as i0e
from tallow._C import _i1 as i1
from tallow._C import _i1 as modified_bessel_i1
from tallow._C import _i1e as i1e
from tallow._C import _laguerre_polynomial_l as laguerre_polynomial_l
from tallow._C import _legendre_polynomial_p as legendre_polynomial_p
from tallow._C import _log_ndtr as log_ndtr
from tallow._C import _modified_bessel_k0 as modified_bessel_k0
from tallow._C import _modified_bessel_k1 as modified_bessel_k1
from tallow._C import _ndtr as ndtr
from tallow._C import _ndtri as ndtri
from tallow._C import _scaled_modified_bessel_k0 as scaled_modified_bessel_k0
from tallow._C import _scaled_modified_bessel_k1 as scaled_modified_bessel_k1
from tallow._C import _shifted_chebyshev_polynomial_t as shifted_chebyshev_polynomial_t
from tallow._C import _shifted_chebyshev_polynomial_u as shifted_chebyshev_polynomial_u
from tallow._C import _shifted_chebyshev_polynomial_v as shifted_chebyshev_polynomial_v
from tallow._C import _shifted_chebyshev_polynomial_w as shifted_chebyshev_polynomial_w
from tallow._C import _spherical_bessel_j0 as spherical_bessel_j0
from tallow._C import _xlog1py as xlog1py
from tallow._C import _zeta as zeta
from tallow._C import (
    digamma,
    erf,
    erfc,
    erfinv,
    exp2,
    expm1,
    i0,
    log1p,
    log_softmax,
    logit,
    logsumexp,
    polygamma,
    round,
    sinc,
    softmax,
    xlogy,
)
from tallow._C import digamma as psi
from tallow._C import i0 as modified_bessel_i0
from tallow._C import igamma as gammainc
from tallow._C import igammac as gammaincc
from tallow._C import lgamma as gammaln
from tallow._C import mvlgamma as multigammaln
from tallow._C import sigmoid as expit

__all__ = [
    "airy_ai", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "chebyshev_polynomial_t", "chebyshev_polynomial_u",
    "chebyshev_polynomial_v", "chebyshev_polynomial_w", "digamma", "entr", "erf", "erfc", "erfcx", "erfinv", "exp2",
    "expit", "expm1", "gammainc", "gammaincc", "gammaln", "hermite_polynomial_h", "hermite_polynomial_he", "i0",
    "i0e", "i1", "i1e", "laguerre_polynomial_l", "legendre_polynomial_p", "log1p", "log_ndtr", "log_softmax", "logit",
    "logsumexp", "modified_bessel_i0", "modified_bessel_i1", "modified_bessel_k0", "modified_bessel_k1",
    "multigammaln", "ndtr", "ndtri", "polygamma", "psi", "round", "scaled_modified_bessel_k0",
    "scaled_modified_bessel_k1", "shifted_chebyshev_polynomial_t", "shifted_chebyshev_polynomial_u",
    "shifted_chebyshev_polynomial_v", "shifted_chebyshev_polynomial_w", "sinc", "softmax", "spherical_bessel_j0",
    "xlog1py", "xlogy", "zeta",
]  # fmt: skip
