"""The basic operations behind sampling, for pipelines of your own.

Each function runs on `device`, which by default is the device of its inputs, and leaves its results
there. It never changes its inputs, and accepts empty ones. The results are identical on every
device and with any number of threads. Array arguments are copied in every call, whereas a `Coo` or
`Csr` is copied only once, however often it is used.

| To | Use |
|---|---|
| Renumber ids | `unique`, `count_unique`, `unique_and_compact`, `to_block` |
| Join and cut matrices | `disjoint_union`, `slice`, `partition` |
| Join and cut whole graphs | `batch_graphs`, `unbatch_graphs` |
| Reorder entries | `coo_to_csr`, `csr_to_coo`, `transpose`, `sort_by_tag` |
| Draw from rows | `sample_rows`, `sample_rows_by_type`, `sample_rows_by_tag` |
"""

from ._graphs import (
    CooBlock,
    CooGraph,
    CooRelation,
    GraphBatch,
    batch_graphs,
    to_block,
    unbatch_graphs,
)
from ._matrices import (
    SortedByTag,
    coo_to_csr,
    csr_to_coo,
    disjoint_union,
    partition,
    slice,
    sort_by_tag,
    transpose,
)
from ._renumber import Compacted, Unique, count_unique, unique, unique_and_compact
from ._rows import EdgeTypes, sample_rows, sample_rows_by_tag, sample_rows_by_type

__all__ = [
    "Compacted",
    "CooBlock",
    "CooGraph",
    "CooRelation",
    "EdgeTypes",
    "GraphBatch",
    "SortedByTag",
    "Unique",
    "batch_graphs",
    "coo_to_csr",
    "count_unique",
    "csr_to_coo",
    "disjoint_union",
    "partition",
    "sample_rows",
    "sample_rows_by_tag",
    "sample_rows_by_type",
    "slice",
    "sort_by_tag",
    "to_block",
    "transpose",
    "unbatch_graphs",
    "unique",
    "unique_and_compact",
]
