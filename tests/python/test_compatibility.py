"""docs/compatibility.md is true, and each public name has a docstring."""

import pkgutil

import pytest
import torch
import torch.nn.functional as F

pytestmark = pytest.mark.tallow_only


MAIN_MODULES = """
    torch torch.Tensor torch.amp torch.autograd torch.autograd.functional torch.cuda torch.distributions torch.linalg
    torch.nn torch.nn.functional torch.nn.init torch.nn.utils torch.optim torch.optim.lr_scheduler torch.profiler
    torch.special torch.testing torch.utils.data
"""


def test_each_public_name_has_a_docstring():
    owners = {path: pkgutil.resolve_name(path) for path in MAIN_MODULES.split()}
    named = {
        f"{path}.{name}": getattr(owner, name)
        for path, owner in owners.items()
        for name in getattr(owner, "__all__", None) or dir(owner)
        if name[0] != "_"
    }
    assert len(named) > 1000 and [path for path, value in named.items() if callable(value) and not value.__doc__] == []


def ctc(targets, lengths):
    scores = torch.zeros(2, len(lengths), 3, requires_grad=True)
    return scores, F.ctc_loss(scores, targets, [2] * len(lengths), lengths)


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        (lambda x: x.view([1] * 15 + [2, 2]), "16 dimensions"),
        (lambda x: torch.ones([1] * 9)[([0],) * 9], "8 dimensions"),
        (lambda x: (x * 1j).logcumsumexp(0), "complex64"),
        (lambda x: x.to(torch.float8_e5m2) + 1, "float8_e5m2"),
        (lambda x: x.to_sparse().exp(), "sparse"),
        (lambda x: torch.ones(2, layout=torch.sparse_coo), "sparse_coo"),
        (lambda x: ctc(torch.tensor([1, 2, 1, 2])[::2], [1, 1]), "contiguous"),
        (lambda x: torch.profiler.profile(with_stack=True), "with_stack"),
    ],
)
def test_what_is_refused(refused, words):
    with pytest.raises((RuntimeError, IndexError), match=words):
        refused(torch.ones(2, 2, requires_grad=True))


def test_what_behaves_differently():
    scores, loss = ctc(torch.tensor([[1, 1, 2]]), [3])
    assert loss.isinf() and not torch.autograd.grad(loss, scores)[0].any()
    assert not torch.autograd.grad((scores // 2).sum(), scores)[0].any()
    assert torch.ones(5).topk(3).indices.tolist() == [0, 1, 2]
    assert torch.inference_mode()(torch.ones)(1).add_(1).item() == 2
    tagged = scores.as_subclass(type("Tagged", (torch.Tensor,), {}))
    assert type(torch.autograd.grad(tagged.sum(), tagged)[0]) is torch.Tensor


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_gpu_reports_bad_data_late_and_goes_on(device):
    x = torch.ones(3, device=device)
    for bad in (lambda: x[torch.tensor([3], device=device)], lambda: torch.cov(x, aweights=-x)):
        bad()
        with pytest.raises((IndexError, RuntimeError)):
            torch.cuda.synchronize()
        assert x.sum().item() == 3
