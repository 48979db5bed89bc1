"""Special functions, under SciPy's names."""

from typing import Any

from tallow import _unbuilt
from tallow._C import _entr as entr
from tallow._C import _erfcx as erfcx
from tallow._C import _log_ndtr as log_ndtr
from tallow._C import _ndtr as ndtr
from tallow._C import _xlog1py as xlog1py
from tallow._C import (
    digamma,
    erf,
    erfc,
    erfinv,
    exp2,
    expm1,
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
from tallow._C import lgamma as gammaln
from tallow._C import mvlgamma as multigammaln
from tallow._C import sigmoid as expit

__all__ = [
    "digamma", "entr", "erf", "erfc", "erfcx", "erfinv", "exp2", "expit", "expm1", "gammaln", "log1p", "log_ndtr",
    "log_softmax", "logit", "logsumexp", "multigammaln", "ndtr", "polygamma", "psi", "round", "sinc", "softmax",
    "xlog1py", "xlogy",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
