import math

import numpy as np
import torch

from op_table import Op

PAIR = ((3, 4), (1, 4))
erfc, lgamma = (np.vectorize(function, otypes=[float]) for function in (math.erfc, math.lgamma))
POINTS, COUNTS = np.array([0, 1, 1.5, 4]), np.array([1, 2, 0, 3])


def replaced(x, where, values):
    x = x.copy()
    x[where] = values
    return x


def sized(name, call, reference, shapes=((3, 4),), **options):
    """For an op that takes neither empty nor zero-dimensional input."""
    return Op(name, call, reference, shapes, **{"empty": False, "scalar": False} | options)


OPS = [
    Op("isreal", torch.isreal, np.isreal, differentiable=False),
    Op("adjoint", torch.adjoint, np.transpose),
    Op("ldexp", torch.ldexp, lambda x, k: x * 2**k, PAIR),
    Op("ldexp by integers", lambda x: x.ldexp((x * 9).int()), lambda x: np.ldexp(x, (x * 9).astype("i"))),
    Op("frexp", torch.frexp, np.frexp),
    Op("frexp of subnormals", lambda x: (x * 1e-310).frexp(), lambda x: np.frexp(x * 1e-310), differentiable=False),
    Op(
        "nextafter",
        lambda a, b: (a.nextafter(b) - a) * 2**52,
        lambda a, b: (np.nextafter(a, b) - a) * 2**52,
        PAIR,
        differentiable=False,
    ),
    Op("mvlgamma", lambda x: x.mvlgamma(2), lambda x: lgamma(x) + lgamma(x - 0.5) + np.log(np.pi) / 2, domain=(1, 4)),
    Op("entr", torch.special.entr, lambda x: -x * np.log(x), domain=(0.1, 2)),
    Op("ndtr", torch.special.ndtr, lambda x: erfc(-x / 2**0.5) / 2),
    Op("log_ndtr", torch.special.log_ndtr, lambda x: np.log(erfc(-x / 2**0.5) / 2), domain=(-30, 5)),
    Op("erfcx", torch.special.erfcx, lambda x: np.exp(x * x) * erfc(x), domain=(-1, 20)),
    Op(
        "cumulative_trapezoid",
        lambda y: torch.cumulative_trapezoid(y, dx=2),
        lambda y: (y[:, 1:] + y[:, :-1]).cumsum(1),
        scalar=False,
    ),
    sized("gradient", lambda y: torch.gradient(y, spacing=2), lambda y: np.gradient(y, 2), scalar=((2, 2),)),
    Op(
        "gradient at points",
        lambda y: torch.gradient(y, spacing=[y.new_tensor(POINTS)], dim=[1], edge_order=2),
        lambda y: np.gradient(y, POINTS, axis=1, edge_order=2),
        scalar=False,
    ),
    Op("cov", torch.cov, np.cov),
    sized(
        "cov with weights",
        lambda x, w: x.cov(fweights=torch.tensor(COUNTS, device=x.device), aweights=w),
        lambda x, w: np.cov(x, fweights=COUNTS, aweights=w),
        ((3, 4), (4,)),
        domain=(0.5, 2),
    ),
    Op("corrcoef", torch.corrcoef, np.corrcoef),
    *(
        Op(
            f"matrix_power {n}",
            lambda x, n=n: x.matrix_power(n),
            lambda x, n=n: np.linalg.matrix_power(x, n),
            ((2, 3, 3),),
            (-1, 1),
            scalar=False,
        )
        for n in (0, 5)
    ),
    Op("vander", lambda x: torch.vander(x, 3), lambda x: np.vander(x, 3), ((4,),), scalar=False),
    Op(
        "slice_scatter",
        lambda x: x.slice_scatter(x[:, :2] * 2, 1, 1, step=2),
        lambda x: replaced(x, np.s_[:, 1::2], x[:, :2] * 2),
        scalar=False,
    ),
    sized("select_scatter", lambda x, v: x.select_scatter(v, 0, -1), lambda x, v: replaced(x, -1, v), ((3, 4), (4,))),
    Op(
        "diagonal_scatter",
        torch.diagonal_scatter,
        lambda x, v: replaced(x, np.diag_indices(len(v)), v),
        ((3, 4), (3,)),
        scalar=False,
    ),
    sized(
        "put",
        lambda x, v: x.put(x.new_tensor([5, -1]).long(), v),
        lambda x, v: replaced(x, ([1, 2], [1, 3]), v),
        ((3, 4), (2,)),
    ),
    Op(
        "nonzero_static",
        lambda x: (x > 0).nonzero_static(size=9),
        lambda x: np.r_[np.argwhere(x > 0), np.full((9, x.ndim), -1)][:9],
        differentiable=False,
    ),
    Op("t_copy", lambda x: [torch.t_copy(x).mul_(2), x], lambda x: [x.T * 2, x]),
]
