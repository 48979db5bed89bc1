"""Batches of sequences that differ in length: padded, or packed step by step with the longest first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from tallow import _core
from tallow._C import Tensor


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The permutation that undoes one."""
    return None if permutation is None else permutation.argsort()


class PackedSequence(_PackedFields):
    """`data` has a row for each sequence that is still running at each step, and `batch_sizes` counts them."""

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes.device.type != "cpu":
            raise ValueError(f"PackedSequence: batch_sizes must be on the CPU, not on {batch_sizes.device}")
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def _with_data(self, data: Tensor) -> Self:
        orders = (
            None if order is None else order.to(data.device) for order in (self.sorted_indices, self.unsorted_indices)
        )
        return self if data is self.data else type(self)(data, self.batch_sizes, *orders)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Moves or casts the data, as `Tensor.to` does."""
        return self._with_data(self.data.to(*args, **kwargs))

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        """Moves the data to a GPU."""
        return self._with_data(self.data.cuda(*args, **kwargs))

    def cpu(self) -> Self:
        """Moves the data to the CPU."""
        return self.to("cpu")

    def pin_memory(self) -> Self:
        """Copies the data to pinned memory."""
        return self._with_data(self.data.pin_memory())

    def is_pinned(self) -> bool:
        """Says whether the data is in pinned memory."""
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        """Whether the data is on a GPU."""
        return self.data.is_cuda

    def double(self) -> Self:
        """Casts the data to float64."""
        return self.to(_core.float64)

    def float(self) -> Self:
        """Casts the data to float32."""
        return self.to(_core.float32)

    def half(self) -> Self:
        """Casts the data to float16."""
        return self.to(_core.float16)

    def long(self) -> Self:
        """Casts the data to int64."""
        return self.to(_core.int64)

    def int(self) -> Self:
        """Casts the data to int32."""
        return self.to(_core.int32)

    def short(self) -> Self:
        """Casts the data to int16."""
        return self.to(_core.int16)

    def char(self) -> Self:
        """Casts the data to int8."""
        return self.to(_core.int8)

    def byte(self) -> Self:
        """Casts the data to uint8."""
        return self.to(_core.uint8)


def _places(running: Tensor, order: Tensor | None, device: _core.device) -> tuple[Tensor, Tensor]:
    """The step and the sequence of each packed row. `running` is (steps, sequences), with the longest first."""
    steps, ranks = running.nonzero().to(device).unbind(1)
    return steps, ranks if order is None else order[ranks]


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Packs (steps, batch, ...). With `enforce_sorted`, the sequences must come longest first."""
    padded = input.transpose(0, 1) if batch_first else input
    counts = _core.as_tensor(lengths, dtype=_core.int64).cpu()
    if counts.shape != padded.shape[1:2] or not padded.numel():
        raise RuntimeError(f"pack_padded_sequence: {counts.numel()} lengths do not fit shape {tuple(input.shape)}")
    ordered, order = counts.sort(descending=True, stable=True)
    longest, shortest = int(ordered[0]), int(ordered[-1])
    if shortest <= 0 or longest > len(padded):
        raise RuntimeError(f"pack_padded_sequence: lengths must be from 1 to {len(padded)}, got {counts.tolist()}")
    if enforce_sorted and not counts.equal(ordered):
        raise RuntimeError(
            "pack_padded_sequence: lengths must be sorted in decreasing order, or pass enforce_sorted=False"
        )
    running = _core.arange(longest, device="cpu")[:, None] < ordered
    sorted_indices = None if enforce_sorted else order.to(input.device)
    return PackedSequence(padded[_places(running, sorted_indices, input.device)], running.sum(1), sorted_indices)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """Undoes `pack_padded_sequence`: returns the padded batch and the lengths."""
    data, batch_sizes, order, inverse = sequence
    length, batch = len(batch_sizes) if total_length is None else total_length, int(batch_sizes[0])
    if length < len(batch_sizes):
        raise ValueError(f"pad_packed_sequence: total_length {length} is below the longest length, {len(batch_sizes)}")
    running = _core.arange(batch, device="cpu") < batch_sizes[:, None]
    padded = data.new_full((*((batch, length) if batch_first else (length, batch)), *data.shape[1:]), padding_value)
    steps, sequences = _places(running, order, data.device)
    padded[(sequences, steps) if batch_first else (steps, sequences)] = data
    lengths = running.sum(0)
    return padded, lengths if inverse is None else lengths[inverse.cpu()]


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences into (steps, batch, ...), filling up the shorter ones."""
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence: padding_side must be 'left' or 'right', got {padding_side!r}")
    parts = list(sequences)
    if not parts:
        raise RuntimeError("pad_sequence: there are no sequences")
    length, batch = max(map(len, parts)), len(parts)
    padded = parts[0].new_full(
        (*((batch, length) if batch_first else (length, batch)), *parts[0].shape[1:]), padding_value
    )
    for at, part in enumerate(parts):
        steps = slice(len(part)) if padding_side == "right" else slice(length - len(part), length)
        padded[(at, steps) if batch_first else (steps, at)] = part
    return padded


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """Undoes `pad_sequence`."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    return [sequence[: int(length)] for sequence, length in zip(sequences, lengths, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences."""
    return pack_padded_sequence(pad_sequence(sequences), list(map(len, sequences)), enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undoes `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
