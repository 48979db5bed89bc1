"""Tests say `import torch` and get Tallow. With TALLOW_TEST_PEER=1 they get real PyTorch, which checks the tests."""

import http.server
import os
import threading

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


class _Files(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files.get(self.path[1:])
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(content) + self.server.withheld)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A web server on loopback that offers `server.files` under `server.url`, promising `withheld` bytes too many."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), _Files) as server:
        server.files, server.withheld, server.url = {}, 0, f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
