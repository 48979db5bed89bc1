"""Complex numbers and Fourier transforms. Complex operands and results travel as their two real parts."""

import numpy as np
import torch

from op_table import Op

PAIR = ((3, 4), (3, 4))


def parts(z):
    return z.real, z.imag


def on_parts(name, call, reference, shapes=PAIR, **options):
    """A row for an op that takes one complex tensor and gives another."""
    return Op(
        name,
        lambda x, y: parts(call(torch.complex(x, y)) + 0j),
        lambda x, y: parts(np.asarray(reference(x + 1j * y))),
        shapes,
        **options,
    )


def transform(name, takes_real, *args):
    def apply(library):
        return lambda z: getattr(library.fft, name)(z.real if takes_real else z, *args)

    return on_parts(f"fft.{name} {args}", apply(torch), apply(np), empty=((3, 4), (3, 4)), scalar=False)


def stft(x, window):
    return parts(torch.stft(x, 4, 3, window=window, center=False, return_complex=True))


def istft(x, y, window):
    return torch.istft(torch.complex(x, y), 4, 2, window=window, center=False)


def istft_by_definition(x, y, window):
    def added_up(frames):
        return np.pad(frames[0], (0, 2)) + np.pad(frames[1], (2, 0))

    return added_up(np.fft.irfft((x + 1j * y).T) * window) / added_up([window**2] * 2)


OPS = [
    on_parts("complex", lambda z: z, lambda z: z),
    on_parts("conj of complex", torch.conj, np.conj),
    on_parts("imag", torch.imag, np.imag),
    on_parts("angle", torch.angle, np.angle),
    on_parts("sgn of complex", torch.sgn, lambda z: z / abs(z)),
    on_parts("view_as_real", torch.view_as_real, lambda z: np.stack(parts(z), -1)),
    on_parts("view_as_complex", lambda z: torch.view_as_complex(torch.stack(parts(z), -1)), lambda z: z),
    Op("angle of real", torch.angle, np.angle),
    Op("polar", lambda r, t: parts(torch.polar(r, t)), lambda r, t: parts(r * np.exp(1j * t)), PAIR),
    *[transform(name, False, n) for name in ("fft", "ifft", "irfft", "hfft") for n in (5, 6)],
    *[transform(name, True, n, 0, "ortho") for name in ("fft", "rfft", "ihfft") for n in (2, 5)],
    *[transform(name, name == "rfft2", (3, n)) for name in ("fft2", "rfft2", "irfft2") for n in (4, 5)],
    Op(
        "stft",
        stft,
        lambda x, window: parts(np.fft.rfft(np.stack([x[:4], x[3:7]]) * window).T),
        ((8,), (4,)),
        empty=False,
        scalar=False,
    ),
    *[
        Op(
            f"{name}_window",
            lambda x, name=name: x * getattr(torch, f"{name}_window")(4, False, dtype=x.dtype).to(x),
            lambda x, values=values: x * values,
        )
        for name, values in [("bartlett", np.bartlett(4)), ("blackman", np.blackman(4)), ("kaiser", np.kaiser(4, 12))]
    ],
    Op("istft", istft, istft_by_definition, ((3, 2), (3, 2), (4,)), (0.5, 2), empty=False, scalar=False),
]
