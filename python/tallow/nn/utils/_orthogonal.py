"""Matrices with orthonormal columns or rows, as functions of matrices that are free."""

from __future__ import annotations

import enum

from tallow import _core, linalg
from tallow._C import Tensor
from tallow.nn.modules.module import Module


class _OrthMaps(enum.Enum):
    matrix_exp = 1
    cayley = 2
    householder = 3


def _tall(x: Tensor) -> Tensor:
    return x.mT if x.shape[-2] < x.shape[-1] else x


def _diagonal(x: Tensor) -> Tensor:
    return x.diagonal(0, -2, -1)


def _identity(x: Tensor, side: int) -> Tensor:
    return _core.eye(side, dtype=x.dtype, device=x.device)


def _orthonormalized(x: Tensor) -> Tensor:
    """What Gram and Schmidt would make of the columns."""
    q, r = linalg.qr(x)
    return q * _diagonal(r).sgn().masked_fill(_diagonal(r) == 0, 1).unsqueeze(-2)  # type: ignore[no-any-return]


class _Orthogonal(Module):
    """With a trivialization, `base` is a square orthogonal matrix that the map starts from."""

    base: Tensor | None

    def __init__(self, weight: Tensor, orthogonal_map: _OrthMaps, *, use_trivialization: bool = True) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map is _OrthMaps.householder:
            raise ValueError("the map 'householder' is for real matrices; use 'matrix_exp' or 'cayley'")
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _mapped(self, x: Tensor) -> Tensor:
        rows, columns = x.shape[-2:]
        if self.orthogonal_map is _OrthMaps.householder:  # the diagonal holds only the columns' signs
            reflectors = x.tril(-1)
            q = linalg.householder_product(reflectors, 2 / (1 + reflectors.square().sum(-2)))
            return q * _diagonal(x).detach().sign().unsqueeze(-2)
        lower = _core.cat([x.tril(), x.new_zeros((*x.shape[:-1], rows - columns))], -1)
        skew = lower - lower.mH
        if self.orthogonal_map is _OrthMaps.matrix_exp:
            return linalg.matrix_exp(skew)[..., :columns]
        return linalg.solve(_identity(x, rows) - skew / 2, _identity(x, rows) + skew / 2)[..., :columns]

    def forward(self, free: Tensor) -> Tensor:
        q, base = self._mapped(_tall(free)), getattr(self, "base", None)
        q = q if base is None else base @ q
        return q.mT if free.shape[-2] < free.shape[-1] else q

    def _reflectors(self, tall: Tensor) -> Tensor:
        if self.orthogonal_map is not _OrthMaps.householder:
            raise NotImplementedError(
                f"the map {self.orthogonal_map.name!r} needs use_trivialization to be assigned to"
            )
        packed, scales = _core.geqrf(tall)
        signs = _diagonal(packed).sign()
        _diagonal(packed).copy_(_core.where(scales == 0, -signs, signs))  # _mapped() reflects where LAPACK did not
        return packed

    def right_inverse(self, weight: Tensor) -> Tensor:
        """The free matrix that gives the weight, once that has been made orthogonal."""
        if weight.shape != self.shape:
            raise ValueError(f"expected a weight of shape {tuple(self.shape)}, got {tuple(weight.shape)}")
        tall = _tall(weight.detach())
        rows, columns = tall.shape[-2:]
        if not hasattr(self, "base"):
            packed = self._reflectors(tall)
            return packed.mT if weight.shape[-2] < weight.shape[-1] else packed
        tolerance = 10 * rows * _core.finfo(weight.dtype).eps
        if rows == columns and _core.allclose(tall.mH @ tall, _identity(tall, rows), atol=tolerance):
            self.base = tall.clone()
        else:
            more = _core.randn(*tall.shape[:-1], rows - columns, dtype=tall.dtype, device=tall.device)
            self.base = _orthonormalized(_core.cat([tall, more], -1))
        start = _core.zeros_like(weight)
        _diagonal(start).fill_(-1)  # which every map takes to the identity
        return start
