"""The loaders beside PyTorch's streams and CUDA graphs. This also runs as a script."""

import importlib.util
import time
import unittest

from cuda_driver import needs_real_gpu, torch

NODES = 100_000


@needs_real_gpu
@unittest.skipUnless(importlib.util.find_spec("torch_geometric"), "it needs PyTorch Geometric")
class Training(unittest.TestCase):
    def setUp(self):
        from torch_geometric.data import Data

        torch.manual_seed(1)
        self.data = Data(
            x=torch.randn(NODES, 100), edge_index=torch.randint(NODES, (2, 15 * NODES))
        )

    def loader(self, data=None, **options):
        from graph_sampling.pyg import NeighborLoader

        options |= {"input_nodes": torch.arange(0, NODES, 4), "batch_size": 256, "seed": 1}
        return NeighborLoader(self.data if data is None else data, [8, 4], **options)

    def placements(self):
        yield self.loader(self.data.clone().cuda(), device="cuda")
        yield self.loader(self.data.clone().pin_memory(), device="cuda")
        yield self.loader(device="cuda", graph_memory="host", feature_cache=8_000_000)

    def test_every_placement_gives_the_batches_of_the_cpu(self):
        expected = list(self.loader())
        for loader in (*self.placements(), self.loader(pin_memory=True)):
            for batch, same in zip(loader, expected, strict=True):
                assert batch.x.is_cuda or batch.x.is_pinned()
                assert batch.x.cpu().equal(same.x) and batch.edge_index.cpu().equal(same.edge_index)
            assert all(it.path != "staged" for it in loader.feature_access())

    def test_record_stream_protects_a_batch(self):
        expected, side = [it.x[-1] for it in self.loader()], torch.cuda.Stream()
        for loader in self.placements():
            found = []
            for batch in loader:
                side.wait_stream(torch.cuda.current_stream())
                batch.record_stream(side)
                with torch.cuda.stream(side):
                    torch.cuda._sleep(10_000_000)
                    found.append(batch.x[-1].clone())
            side.synchronize()
            assert torch.stack(found).cpu().equal(torch.stack(expected))

    def test_a_running_loader_does_not_break_a_capture(self):
        for loader in self.placements():
            total = torch.zeros((), device="cuda")
            with torch.cuda.stream(torch.cuda.Stream()):
                batches = iter(loader)
                held = [next(batches) for _ in range(3)]
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                held.clear()
                time.sleep(0.2)
                total += 1
            graph.replay()
            assert total.item() == 1 and sum(1 for _ in batches) == len(loader) - 3

    def test_a_result_that_is_dropped_during_a_capture(self):
        from graph_sampling import NeighborSampler

        sampler = NeighborSampler(self.loader(device="cuda").graph, [8])
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            held = [torch.from_dlpack(sampler.sample([node]).nodes) for node in range(5)]
            total = torch.zeros((), device="cuda")
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
            held.clear()
            time.sleep(0.2)
            total += 1
        graph.replay()
        assert total.item() == 1

    def test_features_on_the_host_do_not_wait_for_training(self):
        batches = iter(self.loader(device="cuda", feature_cache=8_000_000))
        next(batches)
        torch.cuda._sleep(4_000_000_000)
        held = [next(batches) for _ in range(30)]
        assert held and not torch.cuda.current_stream().query()
        torch.cuda.synchronize()

    def test_sharded_features_take_ids_and_rows_from_any_device(self):
        from graph_sampling.distributed import ShardedFeatures
        from torch import distributed

        distributed.init_process_group(store=distributed.HashStore(), rank=0, world_size=1)
        self.addCleanup(distributed.destroy_process_group)
        x, ids = self.data.x, torch.randint(NODES, (999,))
        for table, wanted in [(x, ids), (x, ids.cuda()), (x.cuda(), ids), (x.cuda(), ids.cuda())]:
            assert ShardedFeatures(table).fetch(wanted).cpu().equal(x[ids])


if __name__ == "__main__":
    unittest.main()
