"""The layer loader of links."""

from typing import Any, Literal

from .. import _scalars, _seeds
from .._array import Array
from .._epochs._all_ranks import on_all_ranks
from .._epochs._inputs import as_index
from .._graph import Graph
from .._inputs import Input
from .._negatives import Negatives
from .._sampler import Fanouts
from .._schema import RelationName
from ._base import BaseLoader


class LinkLoader(BaseLoader):
    """A `NodeLoader` for link prediction. A batch's seeds are the ends of its pairs.

    `batch.pairs` and `batch.negatives` index the rows of the model's output.

    Args:
        pairs: All sources and all destinations, as two arrays or one of shape `[2, N]`.
        edges: Or else the ids of the graph's edges to predict.
        relation: The relation that the links belong to, which a graph with several needs.
        reverse_relation: As in `NeighborSampler.link_loader`.
        negatives: The negative pairs to add to every batch.
        exclude: Which edges a batch must not sample. As in `NeighborSampler.link_loader`, links
            with `negatives` hide themselves and their reverses by default.
        **options: The arguments of `NodeLoader` from `labels` on, for links in place of seeds.
    """

    @on_all_ranks
    def __init__(
        self,
        graph: Graph,
        fanouts: Fanouts,
        pairs: Input | tuple[Input, Input] | None = None,
        *,
        edges: Input | None = None,
        relation: RelationName | None = None,
        reverse_relation: RelationName | None = None,
        negatives: Negatives | None = None,
        exclude: Literal["nothing", "targets", "targets_and_reverses"] | None = None,
        **options: Any,
    ) -> None:
        self._all = _seeds.links(
            _scalars.instance(graph, Graph, "graph"),
            pairs,
            edges=edges,
            relation=relation,
            reverse_relation=reverse_relation,
            negatives=negatives,
            exclude=exclude,
            cutoffs=options.get("cutoffs"),
        )
        self._links = self._all.options["seeds"]
        super().__init__(graph, fanouts, self._links["targets"][0].shape[0], **options)

    def _chosen_seeds(self, chosen: Any, cutoffs: Any) -> _seeds.Seeds:
        if isinstance(chosen, slice):
            return self._all
        return _seeds.picked_links(self.graph, self._all, as_index(chosen), cutoffs)

    def _described_inputs(self) -> list[Any]:
        links = self._links
        negatives = links["negatives"]
        amount, filtered, weights, others = (
            negatives._described() if negatives else (None, None, [], [])
        )
        targets = [None if it is None else Array(it).numpy() for it in links["targets"]]
        options = [links[name] for name in ("relation", "reverse_relation", "exclude")]
        return [*options, amount, filtered, *targets, *weights, *others]
