"""Installs a package from conda-forge. Usage: install_conda_package.py SPEC PREFIX"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def install_package(spec: str, prefix: str) -> None:
    packages = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
    await install(packages, prefix, show_progress=False)


asyncio.run(install_package(*sys.argv[1:]))
# rattler's worker threads are still running, and can abort the interpreter's finalization.
os._exit(0)
