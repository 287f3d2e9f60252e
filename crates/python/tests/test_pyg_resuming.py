"""A resumed run gives the batches of the unbroken one, or refuses."""

import itertools
import json
import random

import lightning
import pytest
import torch
from graph_sampling.pyg import NeighborLoader
from lightning.pytorch.callbacks import ModelCheckpoint
from pyg_cases import NODES, contents, homogeneous
from torch.utils.data import BatchSampler, DistributedSampler, RandomSampler

DATA = homogeneous()
ORDERS = {
    "shuffle": lambda: {"shuffle": True, "batch_size": 5},
    "distributed": lambda: {"sampler": DistributedSampler(range(NODES), 2, 0), "batch_size": 3},
    "random": lambda: {"sampler": RandomSampler(range(NODES)), "batch_size": 5},
    "batches": lambda: {"batch_sampler": BatchSampler(RandomSampler(range(NODES)), 5, False)},
}
every_order = pytest.mark.parametrize("order", ORDERS)


def make(order="shuffle", data=DATA, fanouts=(2, 2), **options):
    return NeighborLoader(data, fanouts, **ORDERS[order]() | options)


def peek(loader):
    next(iter(loader))


def resumed_from(loader, fresh):
    fresh.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    return fresh


@every_order
@pytest.mark.parametrize("taken", [0, 1, 4])
@pytest.mark.parametrize("peeks", [0, 1, 2])
def test_peeks_at_a_batch_do_not_disturb_a_state(order, taken, peeks):
    loader = make(order)
    peek(loader)
    contents(loader)
    batches = iter(loader)
    contents(itertools.islice(batches, taken))
    for _ in range(peeks):
        peek(loader)
    torch.rand(5)
    resumed = resumed_from(loader, make(order))
    assert [contents(resumed), contents(resumed)] == [contents(batches), contents(loader)]


@every_order
def test_a_peek_does_not_use_up_a_loaded_position_or_a_set_epoch(order):
    loader = make(order)
    batches = iter(loader)
    contents(itertools.islice(batches, 3))
    resumed = resumed_from(loader, make(order))
    peek(resumed)
    assert contents(resumed) == contents(batches)
    for each in (loader, resumed):
        each.set_epoch(7)
    peek(resumed)
    assert contents(resumed) == contents(loader)


def test_peeks_do_not_use_up_the_last_batch_of_a_resumed_epoch():
    loader = make()
    batches = iter(loader)
    contents(itertools.islice(batches, len(loader) - 1))
    resumed, looped = resumed_from(loader, make()), resumed_from(loader, make())
    peek(resumed), peek(resumed)
    assert contents(resumed) == contents([next(batches)])
    with pytest.raises(RuntimeError, match="set_epoch"):
        for _ in range(20):
            peek(looped)
    with pytest.raises(StopIteration, match="after the last batch"):
        peek(resumed_from(loader, make()))


def test_a_loop_that_was_left_resumes_where_it_stopped():
    loader = make(seed=1)
    contents(itertools.islice(loader, 3))
    peek(loader)
    assert contents(resumed_from(loader, make())) == contents(make(seed=1))[3:]


def test_a_run_that_seeds_torch_for_each_epoch_resumes():
    def epoch(loader, number):
        torch.manual_seed(number)
        return contents(loader)

    loader = make()
    epoch(loader, 1)
    torch.manual_seed(1)
    assert epoch(resumed_from(loader, make()), 2) == epoch(loader, 2)


def test_seeding_torch_as_the_saved_run_did_does_not_start_it_again():
    torch.manual_seed(1)
    loader = make()
    contents(loader)
    state, wanted, resumed = loader.state_dict(), contents(loader), make()
    torch.manual_seed(50)
    resumed.load_state_dict(state)
    torch.manual_seed(1)
    assert contents(resumed) == wanted


def test_a_state_includes_a_seeding_of_torch_that_came_before_it():
    loader = make()
    loader.set_epoch(0)
    contents(loader)
    torch.manual_seed(123)
    torch.rand(1)
    resumed = resumed_from(loader, make())
    assert resumed.state_dict()["epoch"] == 1
    assert contents(resumed) == contents(loader)


def test_the_same_torch_seed_repeats_an_epoch_that_was_set():
    loader = make()
    loader.set_epoch(5)
    first, second = (torch.manual_seed(2) and contents(loader) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("between", [0, 3])
def test_the_same_torch_seed_gives_the_same_pass(between):
    def evaluate(loader):
        torch.manual_seed(1)
        torch.rand(between)
        return contents(loader)

    torch.manual_seed(1)
    torch.rand(9)
    loader = make()
    contents(loader)
    first = evaluate(loader)
    assert contents(loader) != first == evaluate(loader)
    assert between or evaluate(make()) == first


def test_a_state_of_other_inputs_options_or_edges_is_refused():
    state, other = make(input_nodes=range(20)).state_dict(), DATA.clone()
    other.edge_index[0, 50] += 1
    for changed, why in [
        ({"input_nodes": range(20, 40)}, "inputs"),
        ({"fanouts": [2, 3]}, "options"),
        ({"replace": True}, "options"),
        ({"drop_last": True}, "options"),
        ({"data": other}, "graph"),
        ({"weight_attr": "weight"}, "graph"),
    ]:
        with pytest.raises(ValueError, match=why):
            make(**{"input_nodes": range(20)} | changed).load_state_dict(state)
    state = make("distributed").state_dict()
    for sampler in (DistributedSampler(range(NODES), 2, 0, seed=1), range(20)):
        with pytest.raises(ValueError, match="sampler"):
            make("distributed", sampler=sampler).load_state_dict(state)


class Unrepeatable:
    def __iter__(self):
        return iter(random.sample(range(NODES), NODES))


@pytest.mark.parametrize("taken", [1, 9])
def test_a_sampler_that_does_not_repeat_its_order_is_refused(taken):
    loader = make("random", sampler=Unrepeatable())
    batches = iter(loader)
    contents(itertools.islice(batches, taken))
    with pytest.raises(ValueError, match="does not repeat"):
        peek(resumed_from(loader, make("random", sampler=Unrepeatable())))


def test_a_sampler_with_its_own_generator_resumes_or_is_refused():
    def made():
        generator = torch.Generator().manual_seed(1)
        return make("random", sampler=RandomSampler(range(NODES), generator=generator))

    loader = made()
    contents(loader)
    resumed = resumed_from(loader, made())
    with pytest.raises(ValueError, match="does not repeat"):
        resumed_from(resumed, made())
    assert contents(resumed) == contents(loader)
    # The peek advances the generator, so the epochs after this one could not be repeated.
    loader = made()
    batches = iter(loader)
    next(batches), next(batches), peek(loader)
    with pytest.raises(ValueError, match="does not repeat"):
        peek(resumed_from(loader, made()))


def test_a_random_sampler_resumes_in_a_loader_with_a_seed():
    torch.manual_seed(1)
    loader = make("random", seed=1)
    first = contents(loader)
    state, wanted = loader.state_dict(), contents(loader)
    torch.manual_seed(2)
    resumed = make("random", seed=1)
    resumed.load_state_dict(state)
    assert contents(resumed) == wanted
    assert contents(make("random", seed=1)) != first


def test_a_state_of_the_first_release_loads():
    state = {"seed": 5, "epoch": 1, "position": 2, "num_inputs": NODES}
    resumed, loader = make(), make(seed=5)
    resumed.load_state_dict(state | {"batch_size": 5, "shuffle": 1, "world_size": 1})
    loader.set_epoch(1)
    assert contents(resumed) == contents(loader)[2:]


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.steps = torch.nn.Parameter(torch.zeros(())), {}

    def training_step(self, batch, _):
        self.steps[self.global_step] = contents([batch])
        return self.weight * torch.rand(())

    def validation_step(self, batch, _):
        return None

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("order", ["shuffle", "distributed", "random"])
@pytest.mark.parametrize(
    "when, limit, validates",
    [
        *itertools.product(["every_n_train_steps", "every_n_epochs"], ["max_epochs"], [0, 1]),
        # With `max_steps`, Lightning cuts short the epoch after an epoch's end, for any loader.
        ("every_n_train_steps", "max_steps", 0),
    ],
)
def test_lightning_resumes_from_every_checkpoint(order, when, limit, validates, tmp_path):
    def fit(checkpoint=None, callbacks=()):
        lightning.seed_everything(3, verbose=False)
        loader, model = make(order, batch_size=7 if order == "distributed" else 14), Recorder()
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        lightning.Trainer(
            **quiet | {limit: 3 if limit == "max_epochs" else 9},
            callbacks=list(callbacks),
            enable_checkpointing=bool(callbacks),
            accelerator="cpu",
        ).fit(model, loader, make(shuffle=False) if validates else None, ckpt_path=checkpoint)
        return model.steps

    unbroken = fit(callbacks=[ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **{when: 1})])
    assert len({str(batch) for batch in unbroken.values()}) == 9
    saved = {int(path.stem.removeprefix("step=")): path for path in tmp_path.glob("*.ckpt")}
    assert len(saved) >= 3
    for step in sorted(saved)[:-1]:
        assert fit(saved[step]) == {at: it for at, it in unbroken.items() if at >= step}, step
