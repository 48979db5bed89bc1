import numpy as np
import torch
import torch.nn.functional as F

from op_table import Op, same_name

CUBE, PAIR = ((2, 3, 4),), ((3, 4), (3, 4))


def moved(name, reference, *arguments, shapes=CUBE, scalar=False, **options):
    return Op(name, lambda x: getattr(x, name)(*arguments), reference, shapes, scalar=scalar, **options)


def joined(name, reference=None, **options):
    return Op(name, lambda *x: getattr(torch, name)(x), lambda *x: (reference or getattr(np, name))(x), PAIR, **options)


def places(x, *shape, bound=4):
    """Indices, with repeats, as the same kind of array as x."""
    index = (np.arange(np.prod(shape, dtype=int)) * 3 % 5 % bound).reshape(shape)
    return index if isinstance(x, np.ndarray) else torch.tensor(index, device=x.device)


def written(x, columns, values, ufunc=None):
    y, where = x.copy(), (np.arange(len(x))[:, None], columns)
    if ufunc:
        ufunc.at(y, where, values)
    else:
        y[where] = values
    return y


def indexed(name, call, reference, shapes=PAIR, **options):
    return Op(name, call, reference, shapes, **{"scalar": False, **options})


def each_place(x):
    return places(x, len(x), 4)


def reducing(reduce, ufunc):
    return indexed(
        f"scatter_reduce {reduce}",
        lambda x, s: x.scatter_reduce(1, each_place(x), s, reduce),
        lambda x, s: written(x, each_place(x), s, ufunc),
    )


def written_through_a_view(x, source):
    y = x * 1
    y[:, 1:3] *= source[:, :2]
    return y


ORDER = [2, 0, 3, 1]

OPS = [
    *same_name("ravel squeeze atleast_1d atleast_2d atleast_3d diagflat"),
    *same_name("tril triu diag diagonal flipud fliplr rot90", scalar=False),
    Op("argwhere", lambda x: (x > 0).argwhere(), lambda x: np.argwhere(x > 0), differentiable=False),
    Op("nonzero", lambda x: (x > 0).nonzero(), lambda x: np.argwhere(x > 0), differentiable=False),
    moved("clone", np.copy, scalar=True),
    moved("contiguous", np.copy, scalar=True),
    moved("flatten", np.ravel, scalar=True),
    moved("reshape", lambda x: x.reshape(-1, 6), -1, 6),
    moved("view", lambda x: x.reshape(-1, 3, 2, 2), -1, 3, 2, 2),
    moved("unflatten", lambda x: x.reshape(-1, 3, 2, 2), 2, (2, -1)),
    moved("unsqueeze", lambda x: x[None], 0, scalar=True),
    moved("permute", lambda x: x.transpose(2, 0, 1), 2, 0, 1),
    *(moved(name, lambda x: x.swapaxes(0, 2), 0, 2) for name in ("transpose", "swapaxes")),
    moved("t", np.transpose, shapes=((3, 4),), scalar=True),
    moved("movedim", lambda x: np.moveaxis(x, 0, 2), 0, 2),
    Op("expand", lambda x: x.expand(2, *x.shape), lambda x: np.stack([x, x])),
    Op("broadcast_to", lambda x: x.broadcast_to(2, *x.shape), lambda x: np.stack([x, x])),
    Op("broadcast_tensors", torch.broadcast_tensors, np.broadcast_arrays, ((3, 1), (3, 4))),
    moved("sum_to_size", lambda x: x.sum((0, 2))[:, None], 3, 1),
    moved("narrow", lambda x: x[:, 1:], 1, 1, 2),
    moved("select", lambda x: x[:, 2], 1, -1),
    indexed(
        "as_strided",
        lambda x: x.contiguous().as_strided((2, 3), (1, 2)),
        lambda x: x.ravel()[:6].reshape(3, 2).T,
        CUBE,
        empty=False,
    ),
    moved("unfold", lambda x: np.stack([x[..., :3], x[..., 1:]], 2), 2, 3, 1),
    moved("split", lambda x: np.split(x, [3], 2), 3, 2),
    moved("split_with_sizes", lambda x: np.split(x, [1], 2), [1, 3], 2),
    moved("chunk", lambda x: np.split(x, 2, 2), 2, 2),
    moved("tensor_split", lambda x: np.array_split(x, 3, 2), 3, 2),
    moved("unbind", lambda x: list(x.swapaxes(0, 1)), 1),
    moved("flip", lambda x: x[::-1, :, ::-1], 0, 2),
    moved("roll", lambda x: np.roll(x, (1, -1), (1, 2)), (1, -1), (1, 2), scalar=((1, 1, 1),)),
    *(moved(name, lambda x: np.tile(x, (2, 1, 1, 3)), 2, 1, 1, 3, scalar=True) for name in ("repeat", "tile")),
    moved("repeat_interleave", lambda x: x.repeat(2, 1), 2, 1),
    indexed(
        "repeat_interleave by counts",
        lambda x: x.repeat_interleave(places(x, 3), 1),
        lambda x: x.repeat(places(x, 3), 1),
        CUBE,
    ),
    moved("diag_embed", lambda x: x[..., None] * np.eye(4)),
    Op("meshgrid", lambda *x: torch.meshgrid(x, indexing="xy"), np.meshgrid, ((3,), (4,))),
    joined("cat", np.concatenate, scalar=False),
    *map(joined, ["stack", "hstack", "vstack", "dstack", "column_stack"]),
    Op("fill", lambda x: torch.fill(x, 3), lambda x: x * 0 + 3),
    indexed("slices written in place", written_through_a_view, written_through_a_view),
    indexed("index", lambda x: x[:, places(x, 2, 3, bound=3), 1:], lambda x: x[:, places(x, 2, 3, bound=3), 1:], CUBE),
    indexed("take", lambda x: x.take(places(x, 6)), lambda x: x.take(places(x, 6)), CUBE, empty=False),
    indexed(
        "gather", lambda x: x.gather(1, each_place(x)), lambda x: np.take_along_axis(x, each_place(x), 1), PAIR[:1]
    ),
    indexed("take_along_dim", lambda x: x.take_along_dim(places(x, 1, 6), 1), lambda x: x[:, places(x, 6)], PAIR[:1]),
    indexed("index_select", lambda x: x.index_select(2, places(x, 6)), lambda x: x[..., places(x, 6)], CUBE),
    indexed("index_fill", lambda x: x.index_fill(1, places(x, 2), 7), lambda x: written(x, places(x, 2), 7), PAIR[:1]),
    indexed(
        "index_add", lambda x, s: x.index_add(1, places(x, 4), s), lambda x, s: written(x, places(x, 4), s, np.add)
    ),
    indexed(
        "index_copy", lambda x, s: x.index_copy(1, x.new_tensor(ORDER).long(), s), lambda x, s: written(x, ORDER, s)
    ),
    indexed(
        "index_reduce",
        lambda x, s: x.index_reduce(1, places(x, 4), s, "amax"),
        lambda x, s: written(x, places(x, 4), s, np.maximum),
    ),
    indexed(
        "index_put",
        lambda x, s: x.t().index_put([places(x, 4)], s.t(), True).t(),
        lambda x, s: written(x, places(x, 4), s, np.add),
    ),
    indexed(
        "scatter",
        lambda x, s: x.scatter(1, each_place(x)[:, :2], s),
        lambda x, s: written(x, each_place(x)[:, :2], s[:, :2]),
    ),
    indexed(
        "scatter_add",
        lambda x, s: x.scatter_add(1, each_place(x), s),
        lambda x, s: written(x, each_place(x), s, np.add),
    ),
    *map(reducing, ["sum", "prod", "amax", "amin"], [np.add, np.multiply, np.maximum, np.minimum]),
    Op("masked_select", lambda x: x.masked_select(x > 0), lambda x: x[x > 0]),
    Op(
        "masked_scatter",
        lambda x, s: x.masked_scatter(x > 0, s),
        lambda x, s: np.where(x > 0, s.ravel()[np.cumsum(x > 0) - 1].reshape(x.shape), x),
        PAIR,
    ),
    Op(
        "one_hot",
        lambda x: F.one_hot(x.long(), 4),
        lambda x: np.eye(4)[x.astype(int)],
        domain=(0, 4),
        differentiable=False,
    ),
    indexed(
        "embedding", lambda w: F.embedding(places(w, 2, 3), w), lambda w: w[places(w, 2, 3)], ((4, 3),), empty=False
    ),
    *(
        indexed(
            f"embedding_bag {mode}",
            lambda w, m=mode: F.embedding_bag(places(w, 2, 3), w, mode=m),
            lambda w, m=mode: getattr(np, m)(w[places(w, 2, 3)], 1),
            ((4, 3),),
            empty=False,
        )
        for mode in ("sum", "mean", "max")
    ),
]
