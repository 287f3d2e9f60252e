"""Each rank's share of an epoch."""

from typing import Any, Literal

import torch.distributed as dist

from .. import _scalars
from .._ranks import Rank


def share(
    kind: Literal["padded", "exact"] = "padded", *, group: dist.ProcessGroup | None = None
) -> dict[str, Any]:
    """The arguments `rank`, `world_size` and `share` that give a loader this process's share.

    Pass them as `**share()` to any loader of this package. Every rank then takes the same number of
    steps, so none waits for ever in a collective.

    Args:
        kind: `"padded"`, for training, fills the last batches up with the epoch's first seeds.
            `"exact"`, for evaluation, gives each seed once, so a last batch may be empty.
        group: The processes to share among. By default, all.
    """
    _scalars.choice(kind, "kind", "padded", "exact")
    return {"rank": Rank.in_group(group), "world_size": dist.get_world_size(group), "share": kind}
