"""Two gloo processes on loopback."""

import contextlib
import functools
import itertools
import os
import signal

import numpy as np
import pytest
import torch
import torch.distributed as dist
from graph_sampling import Graph, Negatives, NeighborSampler
from graph_sampling._epochs import _random_seed
from graph_sampling.distributed import ShardedFeatures, share
from graph_sampling.pyg import LayerByLayer, NeighborLoader
from pyg_cases import NODES, contents, homogeneous
from ranks import on_ranks
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DistributedSampler
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

DATA = homogeneous()


@pytest.fixture
def on_two_ranks(tmp_path):
    """Runs a job in two new processes, which share a store, and returns their results."""
    Graph.from_edges(NODES, *DATA.edge_index).save(tmp_path / "graph.store")
    return functools.partial(on_ranks, 2, tmp_path)


def loader(folder, seeds, kind, **options):
    graph = Graph.from_file(folder / "graph.store", mmap=True)
    options = {"graph": graph, "batch_size": 4, "shuffle": True} | share(kind) | options
    return NeighborLoader(Data(x=DATA.x), [3, 2], torch.arange(seeds), **options)


def train(folder):
    model = DistributedDataParallel(torch.nn.Linear(3, 1))
    optimizer, sizes = torch.optim.SGD(model.parameters(), lr=0.01), []
    for seeds in (17, 1, 13):
        for batch in loader(folder, seeds, "padded"):
            model(batch.x).mean().backward()
            optimizer.step()
            sizes.append(batch.batch_size)
    return sizes, model.module.weight.tolist()


def test_an_uneven_last_batch_does_not_hang(on_two_ranks):
    first, second = on_two_ranks(train)
    assert first == second
    assert first[0] == [4, 4, 1, 1, 4, 3]


def evaluate(folder):
    sampler = NeighborSampler(Graph.from_file(folder / "graph.store", mmap=True), [2])
    plain = sampler.loader(range(17), batch_size=4, shuffle=True, **share("exact")).epoch(0)
    seen, sizes = torch.zeros(2, NODES), []
    for batch, other in zip(loader(folder, 17, "exact"), plain, strict=True):
        step = torch.zeros(2, NODES)
        step[0] = batch.n_id[: batch.batch_size].bincount(minlength=NODES)
        step[1] = torch.from_numpy(other.nodes[: other.num_seeds]).bincount(minlength=NODES)
        dist.all_reduce(step)
        seen += step
        sizes.append(batch.batch_size)
    return seen.tolist(), sizes


def test_every_seed_is_evaluated_once(on_two_ranks):
    once = [[1] * 17 + [0] * (NODES - 17)] * 2
    assert on_two_ranks(evaluate) == [(once, [4, 4, 1]), (once, [4, 4, 0])]


def fetch(folder):
    rank, cube = dist.get_rank(), torch.arange(NODES * 6).view(NODES, 2, 3).bfloat16()
    tables = [
        (DATA.x, ShardedFeatures.from_table(np.load(folder / "x.npy", mmap_mode="r"))),
        (DATA.y > 2, ShardedFeatures.from_table(DATA.y > 2)),
        (cube, ShardedFeatures(cube.split([7, NODES - 7])[rank])),
        (DATA.y, ShardedFeatures(DATA.y.split([0, NODES])[rank].numpy())),
    ]
    requests = [batch.n_id for batch in loader(folder, 17, "exact")]
    requests += [[39, 0, 39, 20, 19], np.array([rank], np.int32), []]
    for local, sharded in tables:
        assert sharded.shape == local.shape
        for ids in requests:
            torch.testing.assert_close(sharded.fetch(ids), local[ids], rtol=0, atol=0)
    return [len(ids) for ids in requests]


def test_sharded_features_equal_local_ones(on_two_ranks, tmp_path):
    np.save(tmp_path / "x.npy", DATA.x)
    first, second = on_two_ranks(fetch)
    assert first[2] > second[2] == 0


def fail(folder):
    rank, table, errors = dist.get_rank(), ShardedFeatures.from_table(DATA.x), []
    for attempt in [
        lambda: table.fetch([0, NODES * rank]),
        lambda: table.fetch([[0.5], [0]][rank]),
        lambda: ShardedFeatures(torch.ones(2, 1 + rank)),
        lambda: ShardedFeatures([DATA.x, "text"][rank]),
    ]:
        with pytest.raises((IndexError, TypeError, ValueError)) as caught:
            attempt()
        errors.append(f"{caught.type.__name__}: {caught.value}")
    assert table.fetch([3]).equal(DATA.x[[3]])
    return errors


def test_one_ranks_mistake_is_an_error_on_all(on_two_ranks):
    first, second = on_two_ranks(fail)
    assert first[0] == "IndexError: on rank 1, ids[1] is 40, but the table has 40 rows"
    assert second[0] == "IndexError: ids[1] is 40, but the table has 40 rows"
    assert "integers" in first[1] and second[1] == first[1].replace(": ", ": on rank 0, ", 1)
    assert first[2] == second[2] and "rank 1" in first[2]
    assert first[3] == second[3].replace("TypeError: ", "TypeError: on rank 1, ") != second[3]


def checkpointed(folder, last_step):
    batches, checkpoint, taken = loader(folder, NODES - 3, "padded"), folder / "checkpoint", []
    if checkpoint.exists():
        batches.load_state_dict(torch.load(checkpoint))
    for epoch in range(batches.state_dict()["epoch"], 3):
        batches.set_epoch(epoch)
        for batch in batches:
            taken += contents([batch])
            if len(taken) == last_step:
                if dist.get_rank() == 0:
                    torch.save(batches.state_dict(), checkpoint)
                # The other rank may die before this one has left the barrier.
                with contextlib.suppress(RuntimeError):
                    dist.barrier()
                os.kill(os.getpid(), signal.SIGKILL)
    return taken


def test_a_killed_run_resumes_to_the_same_batches(on_two_ranks):
    unbroken = on_two_ranks(checkpointed, None)
    assert len(unbroken[0]) == 15 and unbroken[0] != unbroken[1]
    on_two_ranks(checkpointed, 7, exit_code=-signal.SIGKILL)
    assert on_two_ranks(checkpointed, None) == [batches[7:] for batches in unbroken]


def seeds_of(batches):
    return [seed for batch in batches for seed in batch.n_id[: batch.batch_size].tolist()]


def is_one_epoch(ours, theirs):
    return sorted(ours + theirs) == list(range(NODES))


def peek_and_train(folder):
    runs = []
    for peeker in range(2):
        made = loader(folder, NODES, "exact")
        for _ in range(2):
            if dist.get_rank() == peeker:
                next(iter(made))
            dist.barrier()
            runs.append(seeds_of(made))
        # In this loader, a peek takes the only batch of the epoch.
        made = loader(folder, NODES, "exact", batch_size=NODES // 2)
        if dist.get_rank() == peeker:
            next(iter(made))
        dist.barrier()
        runs += [seeds_of(made), seeds_of(made)]
    views = [loader(folder, NODES, "exact") for _ in range(2)]
    runs += map(seeds_of, views)
    capped = [seeds_of(itertools.islice(loader(folder, NODES, "exact"), 3)) for _ in range(3)]
    assert len(set(map(tuple, capped))) == 3
    # Only the first peek is repeated, because one rank might have taken it alone.
    assert len({tuple(seeds_of([next(iter(views[0]))])) for _ in range(6)}) == 5
    return runs


def test_ranks_agree_on_a_new_order_for_each_loader_and_epoch_despite_peeks(on_two_ranks):
    ours, theirs = on_two_ranks(peek_and_train)
    assert all(map(is_one_epoch, ours, theirs))
    assert len(set(map(tuple, ours))) == len(ours)


def peek_for_long(folder, sets_epoch):
    made = loader(folder, NODES, "exact")
    if dist.get_rank() == 0:
        seeds_of(itertools.islice(made, 3))
    dist.barrier()
    if sets_epoch:
        made.set_epoch(0)
    try:
        return seeds_of(made)
    except RuntimeError as error:
        return str(error)


def test_ranks_that_disagree_say_so_and_set_epoch_mends_it(on_two_ranks):
    assert any("set_epoch" in each for each in on_two_ranks(peek_for_long, False))
    assert is_one_epoch(*on_two_ranks(peek_for_long, True))


def act_alone_and_set_epoch(folder):
    runs, made = [], loader(folder, NODES, "exact")
    for rank, action in itertools.product(range(2), ["seed", "pass", "loader"]):
        if dist.get_rank() == rank and action == "seed":
            torch.manual_seed(123)
        elif dist.get_rank() == rank and action == "pass":
            seeds_of(made)
        elif dist.get_rank() == rank:
            loader(folder, NODES, "exact")
        dist.barrier()
        for each in (made, loader(folder, NODES, "exact")):
            each.set_epoch(len(runs))
            runs.append(seeds_of(each))
    for seed in (10, 20, 10):
        torch.manual_seed(seed + dist.get_rank())
        made.set_epoch(100)
        runs.append(seeds_of(made))
    return runs, made.state_dict()


def test_set_epoch_keeps_ranks_together_and_follows_rank_0(on_two_ranks):
    (ours, our_state), (theirs, their_state) = on_two_ranks(act_alone_and_set_epoch)
    assert all(map(is_one_epoch, ours, theirs))
    assert ours[-3] == ours[-1] != ours[-2]
    assert our_state == their_state


def start_before_rank_0(folder):
    _random_seed.PEEK_SECONDS, runs = 0.05, []
    for number, offset in enumerate([0, dist.get_rank()]):
        made = loader(folder, NODES, "exact")
        torch.manual_seed(10 * (number + 1) + offset)
        early = iter(made) if dist.get_rank() else None
        head = [next(early)] if early else []
        dist.barrier()
        try:
            runs.append(seeds_of(itertools.chain(head, early or made)))
        except RuntimeError as error:
            runs.append(str(error))
    return runs


def test_a_first_batch_does_not_wait_for_a_late_rank_0_but_its_seed_is_checked(on_two_ranks):
    ours, theirs = on_two_ranks(start_before_rank_0)
    assert is_one_epoch(ours[0], theirs[0])
    assert "set_epoch" in theirs[1]


def follow_torch(folder):
    runs, kept = [], loader(folder, NODES, "exact")
    for seed in (10, 20, 10):
        for made in (None, kept):
            torch.manual_seed(seed + dist.get_rank())
            runs.append(seeds_of(made or loader(folder, NODES, "exact")))
    return runs


def test_ranks_follow_the_generator_of_rank_0(on_two_ranks):
    ours, theirs = on_two_ranks(follow_torch)
    assert all(map(is_one_epoch, ours, theirs))
    assert ours[0] == ours[1] == ours[4] == ours[5] != ours[2] == ours[3]


def resume_from_rank_0(folder):
    def make():
        return NeighborLoader(DATA, [2], batch_size=4, sampler=DistributedSampler(range(NODES)))

    unbroken, resumed = make(), make()
    unbroken.sampler.set_epoch(5)
    batches = iter(unbroken)
    contents(itertools.islice(batches, 2))
    state = [unbroken.state_dict()]
    dist.broadcast_object_list(state)
    resumed.load_state_dict(state[0])
    return contents(resumed) == contents(batches)


def test_one_state_resumes_every_rank_of_a_distributed_sampler(on_two_ranks):
    assert on_two_ranks(resume_from_rank_0) == [True, True]


def layer_by_layer(folder):
    fast = LayerByLayer(GraphSAGE(3, 4, 2))
    model, data, runs = DistributedDataParallel(fast), Data(DATA.x, DATA.edge_index), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def make(links, fixed):
        options = {"batch_size": 4, "shuffle": True, "fixed_shapes": fixed} | share("exact")
        if links:
            options |= {"edges": range(17), "negatives": Negatives.binary()}
            return fast.link_loader(data, [3, 2], **options)
        return fast.node_loader(data, [3, 2], range(17), **options)

    def step(batch):
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
        inputs = batch.inputs if batch.mask is None else batch.inputs[batch.mask]
        return inputs.tolist(), batch.nodes.tolist(), batch.means["x"].tolist()

    for links, fixed in itertools.product([False, True], repeat=2):
        unbroken, resumed = make(links, fixed), make(links, fixed)
        batches = iter(unbroken)
        head, state = step(next(batches)), [unbroken.state_dict()]
        rest, second = [*map(step, batches)], [*map(step, unbroken)]
        dist.broadcast_object_list(state)
        resumed.load_state_dict(state[0])
        assert [*map(step, resumed), *map(step, resumed)] == rest + second
        runs += [[at for it in epoch for at in it[0]] for epoch in ([head, *rest], second)]
    return runs, [each.tolist() for each in fast.parameters()]


def test_the_layer_loaders_share_their_inputs_exactly_and_resume(on_two_ranks):
    (ours, our_weights), (theirs, their_weights) = on_two_ranks(layer_by_layer)
    assert [sorted(a + b) for a, b in zip(ours, theirs, strict=True)] == [list(range(17))] * 8
    assert len(set(map(tuple, ours))) == 8
    assert our_weights == their_weights
