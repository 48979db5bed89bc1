"""torchrun's logs and its c10d rendezvous. The ranks are shell commands, and everything stays on loopback."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from torch.distributed import DistError, run

pytestmark = pytest.mark.tallow_only
TALKER = ["--nproc-per-node", "2", "--no-python", "sh", "-c", "echo out$RANK; printf err$RANK >&2"]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("flags", "shown", "kept"),
    [
        ("--tee 3", "[default0]:out0 [default1]:out1 [default0]:err0 [default1]:err1", "out0 out1 err0 err1"),
        ("--redirects 0:1,1:2 --tee 1:1 --role w", "[w1]:out1 err0", "out0 out1 err1"),
        ("--local-ranks-filter 1 -t 1", "[default1]:out1 err1", "out0 out1"),
        ("--local_ranks_filter 0", "out0 err0", ""),
    ],
)
def test_output_goes_where_the_flags_say(flags, shown, kept, tmp_path, capfd):
    assert run.main(["--log-dir", str(tmp_path), "--rdzv-id", "../job", *flags.split(), *TALKER]) == 0
    assert sorted(" ".join(capfd.readouterr()).split()) == sorted(shown.split())
    logs = {f"{log.stem[3:]}{log.parent.name}": log.read_text().strip() for log in tmp_path.glob("*/attempt_0/*/*.log")}
    assert logs == {text: text for text in kept.split()}


def test_each_attempt_has_its_logs_and_options_may_be_set_by_hand(tmp_path):
    options = run.parse_args(["--no-python", "sh", "-c", "echo $TORCHELASTIC_RESTART_COUNT; exit 3"])
    vars(options).update(nproc_per_node="1", max_restarts=1, redirects="1", log_dir=str(tmp_path))
    with pytest.raises(SystemExit, match="3"):
        run.run(options)
    assert [log.read_text() for log in sorted(tmp_path.rglob("stdout.log"))] == ["0\n", "1\n"]


@pytest.mark.parametrize("flags", ["--tee 4", "--rdzv-conf what=1", "--rdzv-endpoint 127.0.0.1:x", "--nnodes 1:2"])
def test_a_bad_option_is_named(flags, capsys):
    with pytest.raises(SystemExit, match="2"):
        run.main([*flags.split(), *TALKER])
    assert f"argument {flags.split()[0]}" in capsys.readouterr().err.replace("-t/", "")


def test_hosts_get_their_numbers_from_a_bare_torchrun(port, monkeypatch):
    variables = {"NNODES": 2, "NPROC_PER_NODE": 2, "RDZV_BACKEND": "c10d", "RDZV_ENDPOINT": f"127.0.0.1:{port}"}
    for name, value in variables.items():
        monkeypatch.setenv(f"PET_{name}", str(value))
    host = "torchrun --no-python sh -c 'echo $RANK $GROUP_RANK $WORLD_SIZE $MASTER_ADDR $MASTER_PORT'"
    command = [sys.executable, "-m", "tallow", "run", "-c", "import os, sys; os.system(sys.argv[1])"]
    said = subprocess.check_output([*command, f"{host} & {host}; wait"], text=True, timeout=120)
    master = said.split()[4]
    assert sorted(said.splitlines()) == [f"{rank} {rank // 2} 4 127.0.0.1 {master}" for rank in range(4)]


def test_the_rendezvous_turns_away_another_job_and_gives_up_in_time(port):
    from tallow.distributed._rendezvous import meet

    def host(job, settings):
        flags = f"--nnodes 2 --rdzv-endpoint 127.0.0.1:{port} --rdzv-id {job} --rdzv-conf {settings} program"
        return meet(run.parse_args(flags.split()), 7)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(host, "a", "join_timeout=60")
        with pytest.raises(DistError, match="this is the job 'b' .* rendezvous is for the job 'a'"):
            host("b", "is_host=false,join_timeout=60")
        assert [host("a", "join_timeout=60"), first.result()] == [(1, "127.0.0.1", 7), (0, "127.0.0.1", 7)]
    with pytest.raises(DistError, match="only 1 of 2 hosts"):
        host("a", "join_timeout=0")
    with pytest.raises(DistError, match="no rendezvous at 127.0.0.1"):
        host("a", "is_host=0,join_timeout=0")
