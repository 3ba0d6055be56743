"""Compares with pooled llm-sandbox on the same engine and image. Installs from the package
index."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

from harness import IMAGE, ROOT, SANDBOXES, Row, format_quantity
from sidecar import start_sidecar

PEERS = ROOT / "tests/bench/peers"
RUNS = 15


def run_benchmarks() -> Iterator[Row]:
    peer_ms = time_peer()
    yield Row("llm-sandbox, warm pool: 3 cases in one run", format_quantity(peer_ms, "ms"))
    for sandbox in SANDBOXES:
        with start_sidecar(sandbox) as sidecar:
            elapsed_ms = sidecar.measure_idle_build_ms(RUNS)
        result = f"{format_quantity(elapsed_ms, 'ms')}, {peer_ms / elapsed_ms:.1f}x"
        yield Row(
            f"Sidecar, {sandbox}: 3 cases, with evidence", result, "≥ 2x", peer_ms / elapsed_ms >= 2
        )


def time_peer() -> float:
    with tempfile.TemporaryDirectory() as directory:
        python = f"{directory}/bin/python"
        subprocess.run([sys.executable, "-m", "venv", directory], check=True)
        install = [python, "-m", "pip", "install", "-q", "-r", f"{PEERS}/requirements.txt"]
        subprocess.run(install, check=True)
        command = [python, f"{PEERS}/pooled.py", IMAGE, str(RUNS)]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
