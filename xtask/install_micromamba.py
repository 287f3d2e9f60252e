"""Installs micromamba from conda-forge with py-rattler, the conda project's client on PyPI.

The arguments are the package's name with its version, and the folder to work in.
The program ends up at `FOLDER/env/bin/micromamba`.
"""

import asyncio
import sys
from pathlib import Path

import rattler  # type: ignore[import-not-found]


async def install(package: str, folder: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [package],
        gateway=rattler.Gateway(cache_dir=folder / "cache/index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, folder / "env", cache_dir=folder / "cache/packages", show_progress=False
    )


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
