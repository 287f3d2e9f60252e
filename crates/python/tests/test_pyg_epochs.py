"""Random seeds, epochs, shares and resuming in the PyG loaders."""

import itertools
import json
import pickle

import pytest
import torch
from graph_sampling.pyg import LinkNeighborLoader, NeighborLoader
from pyg_cases import EDGES, NODES, contents, homogeneous
from torch.utils.data import DistributedSampler, RandomSampler, WeightedRandomSampler

DATA = homogeneous()


def nodes(**options):
    return NeighborLoader(DATA, [2, 2], **{"batch_size": 6, "shuffle": True} | options)


def links(**options):
    options = {"batch_size": 16, "shuffle": True, "neg_sampling_ratio": 1.5} | options
    return LinkNeighborLoader(DATA, [2, 2], **options)


def epochs(loader, count=2):
    return [contents(loader) for _ in range(count)]


both = pytest.mark.parametrize("make", [nodes, links])


@both
@pytest.mark.parametrize("shuffle", [False, True])
def test_manual_seed_repeats_a_run_whose_epochs_differ(make, shuffle):
    def run(seed, loader):
        torch.manual_seed(seed)
        return epochs(loader)

    loader = make(shuffle=shuffle)
    first = run(1, loader)
    assert first[0] != first[1]
    assert run(1, loader) == first
    assert run(2, loader)[0] not in first
    assert run(1, make(shuffle=shuffle, num_workers=1, prefetch_factor=5)) == first
    assert run(1, make(shuffle=shuffle, num_workers=2, persistent_workers=True)) == first
    assert run(1, make(shuffle=shuffle, in_order=False, is_sorted=True)) == first


@both
def test_a_seed_or_a_generator_leaves_torchs_own_alone(make):
    before = torch.get_rng_state()
    assert epochs(make(seed=5)) == epochs(make(seed=5)) != epochs(make(seed=6))
    runs = [epochs(make(generator=torch.Generator().manual_seed(seed))) for seed in (5, 5, 6)]
    assert runs[0] == runs[1] != runs[2]
    assert torch.get_rng_state().equal(before)


@both
@pytest.mark.parametrize("seed", [None, 3])
def test_set_epoch_goes_back_and_forth(make, seed):
    loader = make(seed=seed)
    unbroken = epochs(loader, 3)
    loader.set_epoch(1)
    assert epochs(loader) == unbroken[1:]


def test_an_abandoned_epoch_is_not_repeated():
    loader = nodes()
    assert contents([next(iter(loader))]) != contents([next(iter(loader))])


@both
@pytest.mark.parametrize("seed", [None, 3])
@pytest.mark.parametrize("taken", [0, 3, 7])
def test_a_state_resumes_this_epoch_and_the_next(make, seed, taken):
    loader = make(seed=seed)
    assert len(contents(loader)) == 7
    batches = iter(loader)
    contents(itertools.islice(batches, taken))
    state = json.loads(json.dumps(loader.state_dict()))
    assert (state["epoch"], state["position"]) == (1, taken)
    wanted = [contents(batches), contents(loader)]
    assert (loader.state_dict()["epoch"], loader.state_dict()["position"]) == (3, 0)

    torch.manual_seed(99)
    resumed = make()
    resumed.load_state_dict(state)
    assert resumed.state_dict() == state
    resumed.set_epoch(1)
    assert epochs(resumed) == wanted


@both
@pytest.mark.parametrize("order", [{}, {"shuffle": False, "sampler": RandomSampler(range(NODES))}])
def test_torchs_random_state_alone_resumes_a_run(make, order):
    def train(loader):
        return [(contents(loader), torch.rand(3).tolist()) for _ in range(2)]

    unbroken = make(**order)
    train(unbroken)
    numbers, wanted = torch.get_rng_state(), train(unbroken)
    torch.manual_seed(77)
    resumed = make(**order)
    torch.set_rng_state(numbers)
    assert train(resumed) == wanted


def test_a_state_resumes_after_going_back_to_an_epoch():
    loader, resumed = nodes(), nodes()
    unbroken = epochs(loader, 3)
    loader.set_epoch(1)
    resumed.load_state_dict(loader.state_dict())
    wanted = epochs(loader)
    assert wanted[0] == unbroken[1] and epochs(resumed) == wanted


def test_a_state_from_before_the_first_epoch_resumes():
    torch.manual_seed(4)
    first = contents(nodes())
    torch.manual_seed(4)
    loader, resumed = nodes(), nodes()
    resumed.load_state_dict(loader.state_dict())
    wanted = epochs(loader)
    assert wanted[0] == first and epochs(resumed) == wanted


def test_a_resumed_run_leaves_torch_the_same_random_numbers():
    loader = nodes()
    batches = iter(loader)
    next(batches)
    state, numbers = loader.state_dict(), torch.get_rng_state()
    wanted = contents(batches), contents(loader), torch.rand(3).tolist()
    resumed = nodes()
    resumed.load_state_dict(state)
    torch.set_rng_state(numbers)
    assert (*epochs(resumed), torch.rand(3).tolist()) == wanted


def test_a_state_of_another_loader_is_refused():
    state = nodes().state_dict()
    for other, name in [(nodes(batch_size=5), "batch_size"), (links(), "num_inputs")]:
        with pytest.raises(ValueError, match=name):
            other.load_state_dict(state)
    with pytest.raises(ValueError, match="state_dict"):
        nodes().load_state_dict({"epoch": 1})


def test_a_torch_sampler_chooses_the_order_and_can_be_resumed():
    def make():
        return nodes(shuffle=False, sampler=DistributedSampler(range(NODES), 2, 1), seed=1)

    loader, resumed = make(), make()
    loader.set_epoch(4)
    batches = iter(loader)
    head = next(batches)
    resumed.load_state_dict(loader.state_dict())
    tail = list(batches)
    assert (loader.sampler.epoch, len(loader)) == (4, 4)
    assert torch.cat([batch.input_id for batch in [head, *tail]]).tolist() == list(loader.sampler)
    assert contents(resumed) == contents(tail)


def test_a_random_sampler_follows_manual_seed():
    loader = nodes(shuffle=False, sampler=WeightedRandomSampler(torch.arange(NODES) % 2, 20))
    runs = [torch.manual_seed(0) and epochs(loader) for _ in range(2)]
    assert runs[0] == runs[1]
    assert all((batch.input_id % 2 == 1).all() for batch in loader)


def test_an_endless_sampler_draws_anew_for_every_batch():
    loader = NeighborLoader(
        DATA, [3, 3, 3], replace=True, sampler=itertools.repeat(4), batch_size=8
    )
    drawn = [tuple(batch.e_id.tolist()) for batch in itertools.islice(loader, 300)]
    assert len(set(drawn)) == 300


@pytest.mark.parametrize("make, count", [(nodes, NODES), (links, EDGES)])
@pytest.mark.parametrize("options", [{}, {"disjoint": True}])
def test_ranks_share_an_epoch_even_if_a_batch_is_empty(make, count, options):
    options = options | {"batch_size": (count - 1) // 3, "world_size": 3, "share": "exact"}
    shares = [[batch.input_id for batch in make(rank=rank, **options)] for rank in range(3)]
    assert [len(share) for share in shares] == [2, 2, 2]
    assert len(shares[2][1]) == 0
    assert torch.cat(sum(shares, [])).sort().values.tolist() == list(range(count))


@both
def test_a_pickled_loader_goes_on_alike(make):
    loader = make(seed=1)
    contents(loader)
    assert epochs(pickle.loads(pickle.dumps(loader))) == epochs(loader)
