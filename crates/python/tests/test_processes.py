"""The GIL, Ctrl-C, threads, fork, spawn and pickling."""

import copy
import multiprocessing
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import NODES, SOURCES, TIMES, contents, epoch_of, eventually, plain, rich, run_python
from graph_sampling import Graph, Negatives, NeighborSampler, Temporal

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork, signals or /proc")

# A process that a script started in the background inherits an order to ignore Ctrl-C.
CTRL_C_SOON = (
    "signal.signal(signal.SIGINT, signal.default_int_handler); "
    "threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()"
)

# Each runs for many seconds even in a release build, in little memory.
SLOW_SETUP = """
    import glob, os, signal, threading, numpy as np
    from graph_sampling import *
    hub = Graph.from_edges(2, np.ones(2**16, np.int32), np.zeros(2**16, np.int32))
    hub = hub.with_weights(np.r_[1e300, np.full(2**16 - 1, 1e-300)])
    sampler, seeds = NeighborSampler(hub, [2]), np.zeros(2**20, np.int32)
    loader = sampler.loader(seeds, batch_size=len(seeds))
"""


@on_linux
@pytest.mark.parametrize(
    "call", ["sampler.sample(seeds)", "loader.batch(0, 0)", "next(loader.epoch(0))"]
)
def test_another_thread_runs_during_a_long_call_and_ctrl_c_ends_it(call):
    # The signal comes from a Python thread, which can only send it if the GIL is free.
    printed = run_python(f"""{SLOW_SETUP}
    {CTRL_C_SOON}
    try:
        {call}
    except KeyboardInterrupt:
        names = [open(path).read() for path in glob.glob("/proc/self/task/*/comm")]
        print(any(name.startswith(("graph-sampling", "sampler-")) for name in names))
    print(sampler.sample([0]).num_edges)
    """)
    assert printed.split() == ["True", "2"], "it was interrupted while its work went on"


@on_linux
def test_ctrl_c_ends_the_wait_for_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    printed = run_python(f"""
        import os, signal, threading, graph_sampling
        {CTRL_C_SOON}
        try:
            graph_sampling.Graph.from_file({str(tmp_path / "pipe")!r})
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed == "interrupted"


def test_threads_share_a_sampler_and_a_loader():
    graph = plain()
    loader = NeighborSampler(graph, [3, 3]).loader(range(NODES), batch_size=32, shuffle=True)
    with ThreadPoolExecutor(4) as pool:
        epochs = list(pool.map(lambda epoch: epoch_of(loader, graph, epoch), range(8)))
    assert epochs == [epoch_of(loader, graph, epoch) for epoch in range(8)]


@on_linux
def test_dropped_epochs_leave_no_threads():
    loader = NeighborSampler(plain(), [3]).loader(SOURCES, batch_size=4, workers=8)
    before = len(os.listdir("/proc/self/task"))
    for epoch in range(20):
        next(loader.epoch(epoch))
    eventually(lambda: len(os.listdir("/proc/self/task")) <= before)


def link_loader():
    graph = rich()
    sampler = NeighborSampler(graph, [2, 2], seed=3, temporal=Temporal(window=40))
    negatives = Negatives.binary(0.5, dst_weights=np.arange(50))
    options = {"cutoffs": TIMES[:40] + 9, "labels": TIMES[:40], "batch_size": 16, "shuffle": True}
    return graph, sampler.link_loader(
        edges=range(40), relation="buys", negatives=negatives, **options
    )


def send_epoch(connection, graph, loader):
    connection.send(epoch_of(loader, graph))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_child_process_gets_the_same_batches(method):
    graph, loader = link_loader()
    running = loader.epoch(0)
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=send_epoch, args=(theirs, graph, loader), daemon=True)
    child.start()
    assert ours.poll(120) and ours.recv() == [contents(batch, graph) for batch in running]
    child.join()
    assert child.exitcode == 0


@on_linux
def test_a_running_epoch_says_that_it_did_not_survive_a_fork():
    printed = run_python("""
        import os, numpy as np, common, graph_sampling
        many = np.arange(200_000) % 1000
        assert graph_sampling.ops.count_unique(many) == 1000
        epoch = graph_sampling.NeighborSampler(common.plain(), [2]).loader([0]).epoch(0)
        if os.fork() == 0:
            try:
                next(epoch)
            except RuntimeError as error:
                print(error, graph_sampling.ops.count_unique(many))
            sys.exit()
        assert os.wait()[1] == 0 and next(epoch).num_edges == 2
    """)
    assert "did not survive a fork" in printed and printed.endswith("1000")


def test_a_pickle_has_the_graph_as_it_was_built():
    sources, seeds = SOURCES.copy(), np.arange(9)
    graph = Graph.from_edges(NODES, sources, SOURCES[::-1], id_dtype="int32")
    loader = NeighborSampler(graph, [2]).loader(seeds)
    sources[:] = seeds[:] = 0
    for again in (pickle.loads(pickle.dumps(loader)), copy.deepcopy(loader)):
        assert epoch_of(again, graph) == epoch_of(loader, graph)
        assert again.batch(0, 0).nodes.dtype == np.int32
