"""Tests say `import torch` and get Tallow. With TALLOW_TEST_PEER=1 they get real PyTorch, which checks the tests."""

import os

import pytest

PEER = os.environ.get("TALLOW_TEST_PEER") == "1"

if not PEER:
    from tallow import _alias

    _alias.install()


def pytest_runtest_setup(item):
    if PEER and item.get_closest_marker("tallow_only"):
        pytest.skip("this behaviour is Tallow's own")


@pytest.fixture(scope="session")
def why_no_gpu():
    """The error that using a GPU gives, or None where there is one."""
    import torch

    try:
        torch.zeros(1).cuda()
    except (RuntimeError, AssertionError) as error:
        if torch.cuda.is_available():
            raise
        return str(error)
    return None


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and (reason := request.getfixturevalue("why_no_gpu")):
        pytest.skip(f"no GPU: {reason}")
    return request.param
