"""Jobs of several real processes. The programs that the ranks run are in ranks/, and hold most of the checks."""

import contextlib
import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
import uuid
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

pytestmark = pytest.mark.tallow_only
needs_mpi = pytest.mark.skipif(not dist.is_mpi_available(), reason="mpi4py is not installed")

RANKS = Path(__file__).parent / "ranks"
RUN = [sys.executable, "-m", "tallow", "run"]
MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or "mpiexec"
# NCCL refuses two ranks on one GPU unless they seem to be on different hosts.
ONE_GPU = ["sh", "-c", 'NCCL_HOSTID=$RANK NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 exec "$@"', "sh", sys.executable]


def processes_with(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
    return found


@pytest.fixture
def start():
    """Starts commands, and at the end requires that nothing which they started is left."""
    mark = uuid.uuid4().hex

    def begin(*command, **variables):
        environment = {**os.environ, "TALLOW_TEST_MARK": mark, **variables}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(list(map(str, command)), env=environment, text=True, **pipes)

    yield begin
    deadline = time.monotonic() + 10
    while (left := processes_with(mark)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in left:
        os.kill(int(pid), signal.SIGKILL)
    assert not left


def finish(process):
    output = process.communicate(timeout=120)[0]
    return process.returncode, output


def ranks_on(device, count, program):
    if device == "cpu" and not dist.is_mpi_available():
        pytest.skip("mpi4py is not installed")
    python, backend = ([], "gloo") if device == "cpu" else (["--no-python", *ONE_GPU], "nccl")
    return [*RUN, "--nproc-per-node", count, *python, RANKS / program, backend, device]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("program", "count"), [("collectives", 1), ("collectives", 3), ("training", 1), ("training", 2), ("training", 4)]
)
def test_ranks_agree_with_one_process(start, device, program, count):
    status, output = finish(start(*ranks_on(device, count, f"{program}.py")))
    assert (status, output.count("passed")) == (0, count), output


@needs_mpi
def test_mpiexec_can_start_the_ranks_and_long_tensors_go_in_parts(start):
    status, output = finish(start(MPIEXEC, "-n", 2, *RUN, RANKS / "collectives.py", "mpi", "cpu", MOST_BYTES="16"))
    assert (status, output.count("passed")) == (0, 2), output


def test_the_launcher_reads_pet_variables_and_keeps_its_port_from_others(start):
    program = (
        "import os, socket\n"
        "try: socket.socket().bind(('127.0.0.1', int(os.environ['MASTER_PORT'])))\n"
        "except OSError: os.write(1, ' '.join(map(os.getenv, ['WORLD_SIZE', 'TORCHELASTIC_RUN_ID', 'END'])).encode())"
    )
    variables = {"PET_NPROC_PER_NODE": "2", "PET_RDZV_ID": "lost", "PET_NO_PYTHON": "1", "END": ""}
    job = start(*RUN, "--rdzv-id", "given", sys.executable, "-c", program, **variables)
    assert finish(job) == (0, "2 given 2 given ")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("die", "rank 1 was killed by SIGKILL"),
        ("leave", "rank 1"),
        ("hang", "rank 1 did not arrive at all_reduce(4 x float32, SUM) within 1 s"),
        ("differ", "rank 1 called broadcast(4 x float32, from 0)"),
        ("resize", "rank 1 called all_reduce(3 x float32, SUM)"),
    ],
)
def test_a_rank_at_fault_ends_the_job_and_is_named(start, device, fault, words):
    status, output = finish(start(*ranks_on(device, 2, "failing.py"), fault))
    assert status != 0 and words in output and "went on" not in output, output


@needs_mpi
@pytest.mark.parametrize(("fault", "words"), [("leave", "rank 1 exited while"), ("hang", "rank 1 did not arrive")])
def test_so_it_is_under_mpiexec(start, fault, words):
    status, output = finish(start(MPIEXEC, "-n", 2, *RUN, RANKS / "failing.py", "gloo", "cpu", fault))
    assert status != 0 and words in output, output


@needs_mpi
def test_ranks_started_by_hand_notice_a_death(start):
    job = {"WORLD_SIZE": "2", "MASTER_ADDR": "localhost", "MASTER_PORT": str(free_port())}
    ranks = [start(*RUN, RANKS / "failing.py", "gloo", "cpu", "die", RANK=rank, **job) for rank in "01"]
    (status, output), _ = map(finish, ranks)
    assert status == 1 and "rank 1 exited while rank 0 was waiting" in output, output


SPAWNING = """
import sys, torch, torch.distributed as dist, torch.multiprocessing as mp
def work(rank, totals):
    for turn in range(2):
        dist.init_process_group("gloo", init_method=sys.argv[1], rank=rank, world_size=2)
        dist.all_reduce(x := torch.tensor(rank + 1.0))
        totals[rank] += x
        dist.destroy_process_group()
if __name__ == "__main__":
    mp.start_processes(work, [totals := torch.zeros(2).share_memory_()], nprocs=2, start_method=sys.argv[2])
    print(totals.tolist())
"""


@needs_mpi
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_spawned_ranks_can_join_twice_and_share_tensors(start, tmp_path, method):
    (tmp_path / "main.py").write_text(SPAWNING)
    where = f"file://{tmp_path}/meeting" if method == "fork" else f"tcp://127.0.0.1:{free_port()}"
    assert finish(start(*RUN, tmp_path / "main.py", where, method)) == (0, "[6.0, 6.0]\n")


def test_the_launcher_sets_torchruns_variables_and_restarts(start, tmp_path):
    names = ["RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_RANK", "MASTER_ADDR", "MASTER_PORT"]
    script = f'[ $TORCHELASTIC_RESTART_COUNT = 1 ] && echo ${" $".join(names)} "$0" > {tmp_path}/$RANK'
    flags = "--nnodes 3 --node_rank=2 --nproc-per-node 2 --master-addr 127.0.0.1 --master-port 7 --max-restarts 1"
    status, output = finish(start(*RUN, *flags.split(), "--no-python", "sh", "-c", script, "--nnodes"))
    assert status == 0 and "exited with status 1" in output
    assert [(tmp_path / rank).read_text() for rank in "45"] == [
        f"{4 + i} {i} 6 2 2 127.0.0.1 7 --nnodes\n" for i in (0, 1)
    ]


def test_stopping_the_launcher_stops_the_ranks_and_their_children(start):
    launcher = start(*RUN, "--nproc-per-node", 2, "--no-python", "sh", "-c", "sleep 100 & echo; wait")
    assert launcher.stdout.readline() + launcher.stdout.readline() == "\n\n"
    launcher.terminate()
    assert finish(launcher) == (128 + signal.SIGTERM, "")


def test_the_rendezvous_stays_on_loopback_survives_nonsense_and_names_the_absent():
    from tallow.distributed._store import Server, Store

    with contextlib.closing(Server("localhost", 0, 3)) as server:
        address = server._listener.getsockname()
        assert address[0] == "127.0.0.1"
        for nonsense in (pickle.dumps(print), b"[" * 100_000, json.dumps([[], 3]).encode()):
            with socket.create_connection(address) as stranger:
                stranger.sendall(nonsense + b"\n")
                assert stranger.recv(1) == b""
        with pytest.raises(dist.DistStoreError, match="world size of 2, but rank 0 has one of 3"):
            Store(lambda: address, 1, 2, 0.1)
        with contextlib.closing(Store(lambda: address, 1, 3, 0.1)) as store:
            with pytest.raises(dist.DistStoreError, match="ranks 0, 2 did not arrive"):
                store.meet("test", range(3))
            with pytest.raises(dist.DistNetworkError, match="another process has joined as rank 1"):
                Store(lambda: address, 1, 3, 0.1)


@pytest.fixture
def two_hosts():
    """Commands that run a program in one of two new network namespaces, which are joined by a link."""
    first, second = names = [f"tallow-{uuid.uuid4().hex[:8]}" for _ in range(2)]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", first], capture_output=True).returncode:
        pytest.skip("making a network namespace needs iproute2 and root")
    steps = [f"netns add {second}", f"link add wire netns {first} type veth peer name wire netns {second}"]
    for number, name in enumerate(names, start=1):
        steps += [
            f"-n {name} {step}"
            for step in (f"address add 10.0.0.{number}/24 dev wire", "link set wire up", "link set lo up")
        ]
    try:
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        for name in names:  # the kernel takes up to a second to report a link as running
            wait = "until grep -q up /sys/class/net/wire/operstate; do sleep 0.05; done"
            subprocess.run(["ip", "netns", "exec", name, "sh", "-c", wait], check=True, timeout=10)
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


@needs_mpi
def test_two_hosts_train_over_tcp_and_resume_after_a_death(start, two_hosts, tmp_path):
    def train(folder, fatal_epoch):
        folder.mkdir(exist_ok=True)
        first, second = (["-n", 1, *host, *RUN, RANKS / "resuming.py", folder, fatal_epoch] for host in two_hosts)
        tcp = {"MPIR_CVAR_NOLOCAL": "1", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "wire", "UCX_NET_DEVICES": "wire"}
        tcp["UCX_TLS"] = "self,tcp"
        return finish(start(MPIEXEC, *first, ":", *second, **tcp))

    status, output = train(tmp_path / "whole", -1)
    assert status == 0, output
    sent = subprocess.check_output([*two_hosts[1], "cat", "/sys/class/net/wire/statistics/tx_bytes"])
    assert int(sent) > 16 * 4 * 50_000  # steps, bytes and weights
    status, output = train(tmp_path / "broken", 2)
    assert status != 0 and "rank 1 was killed by SIGKILL" in output, output
    status, output = train(tmp_path / "broken", -1)
    assert (status, output.count("from epoch 2")) == (0, 2), output
    whole, resumed = (torch.load(tmp_path / name / "last.pt")["model"] for name in ("whole", "broken"))
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)


def test_cpu_ranks_on_two_hosts_are_told_to_use_mpiexec(start, two_hosts):
    flags = ["--nnodes", 2, "--master-addr", "10.0.0.1", RANKS / "collectives.py", "gloo", "cpu"]
    for status, output in map(
        finish, [start(*host, *RUN, "--node-rank", i, *flags) for i, host in enumerate(two_hosts)]
    ):
        assert status == 1 and "mpiexec -n 2 -hosts" in output, output
