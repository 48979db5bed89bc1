"""The special functions, against their integrals and against NumPy's polynomials."""

import statistics

import numpy as np
import torch
from numpy import polynomial

from op_table import Op

PAIR = ((3, 4), (1, 4))
NODES, WEIGHTS = polynomial.legendre.leggauss(200)
special = torch.special


def integral(f, end):
    """Of f(t), whose last dimension is t's, from 0 to `end`."""
    half = np.asarray(end)[..., None] / 2
    return (f(half * (NODES + 1)) * half) @ WEIGHTS


def bessel_j(n, x):
    return integral(lambda t: np.cos(n * t - x[..., None] * np.sin(t)), np.pi) / np.pi


def bessel_y(n, x):
    wave = integral(lambda t: np.sin(x[..., None] * np.sin(t) - n * t), np.pi)
    rest = integral(lambda t: (np.exp(n * t) + (-1) ** n * np.exp(-n * t)) * np.exp(-x[..., None] * np.sinh(t)), 6)
    return (wave - rest) / np.pi


def scaled_i(n, x):
    return integral(lambda t: np.exp(x[..., None] * np.cos(t) - abs(x)[..., None]) * np.cos(n * t), np.pi) / np.pi


def scaled_k(n, x):
    return integral(lambda t: np.exp(x[..., None] * (1 - np.cosh(t))) * np.cosh(n * t), 6)


def airy(x):
    """Along the ray from the origin on which the integrand dies fastest."""
    turn = np.exp(1j * np.pi / 12)
    return integral(lambda t: turn * np.exp(1j * ((t * turn) ** 3 / 3 + x[..., None] * t * turn)), 7.5).real / np.pi


def lower_gamma(a, x):
    def area(end):  # t = u^4 smooths the start
        return integral(lambda u: u ** (4 * a[..., None] - 1) * np.exp(-(u**4)), end**0.25)

    return area(x) / area(80)


def zeta(s, q):
    end = q + 3000
    return ((q[..., None] + np.arange(3000)) ** -s).sum(-1) + end ** (1 - s) / (s - 1) + end**-s / 2


def chebyshev(kind, x):
    angle = np.arccos(x)
    wave, shift = {"t": (np.cos, 0), "u": (np.sin, 1), "v": (np.cos, 0.5), "w": (np.sin, 0.5)}[kind]
    return wave((5 + shift) * angle) / wave(shift * angle)


def ordered(name, reference, domain):
    return [
        Op(name.format(n), getattr(special, name.format(n)), lambda x, n=n: reference(n, x), domain=domain)
        for n in (0, 1)
    ]


def fifth(name, reference, domain=(-0.9, 0.9)):
    return Op(name, lambda x: getattr(special, name)(x, 5), reference, domain=domain)


OPS = [
    *ordered("bessel_j{}", bessel_j, (-20, 20)),
    *ordered("bessel_y{}", bessel_y, (0.5, 20)),
    *ordered("i{}e", scaled_i, (-40, 40)),
    *ordered("i{}", lambda n, x: scaled_i(n, x) * np.exp(abs(x)), (-4, 4)),
    *ordered("scaled_modified_bessel_k{}", scaled_k, (0.2, 30)),
    *ordered("modified_bessel_k{}", lambda n, x: scaled_k(n, x) * np.exp(-x), (0.2, 4)),
    Op("airy_ai", special.airy_ai, airy, domain=(-12, 4)),
    Op("spherical_bessel_j0", special.spherical_bessel_j0, lambda x: np.sin(x) / x),
    Op("ndtri", special.ndtri, np.vectorize(statistics.NormalDist().inv_cdf, otypes=[float]), domain=(0, 1)),
    Op(
        "ndtri in the tail",
        lambda x: special.ndtri(x.exp()),
        np.vectorize(lambda x: statistics.NormalDist().inv_cdf(np.exp(x)), otypes=[float]),
        domain=(-200, -1),
    ),
    Op("zeta", lambda q: special.zeta(3.5, q), lambda q: zeta(3.5, q), domain=(0.5, 20)),
    Op("igamma", torch.igamma, lower_gamma, PAIR, (1, 9), differentiable=False),
    Op(
        "igammac",
        lambda x: torch.igammac(x.new_tensor(2.5), x),
        lambda x: 1 - lower_gamma(np.array(2.5), x),
        domain=(0.1, 9),
    ),
    *(fifth(f"chebyshev_polynomial_{kind}", lambda x, kind=kind: chebyshev(kind, x)) for kind in "tuvw"),
    *(
        fifth(f"shifted_chebyshev_polynomial_{kind}", lambda x, kind=kind: chebyshev(kind, 2 * x - 1), (0.1, 0.9))
        for kind in "tuvw"
    ),
    fifth("hermite_polynomial_h", polynomial.Hermite.basis(5)),
    fifth("hermite_polynomial_he", polynomial.HermiteE.basis(5)),
    fifth("laguerre_polynomial_l", polynomial.Laguerre.basis(5)),
    fifth("legendre_polynomial_p", polynomial.Legendre.basis(5)),
]
