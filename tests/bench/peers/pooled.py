"""Times llm-sandbox with a warm pool, and prints the median in milliseconds.

It runs in a separate virtual environment. The arguments are the image and the number of runs.
"""

import importlib
import statistics
import sys
import time

# All three cases share one process, which is less isolation and less work than in Nexa.
CODE = """
def solve(inputs):
    return sum(inputs.get('values', []))
print([solve({'values': [n, 1]}) for n in range(3)])
"""
# The setup of llm-sandbox needs network access, so this symlinks the interpreter that it expects.
START = """
mkdir -p /sandbox/.sandbox-venv/bin
ln -s "$(command -v python)" /sandbox/.sandbox-venv/bin/python
exec sleep infinity
"""

sessions = importlib.import_module("llm_sandbox")
pools = importlib.import_module("llm_sandbox.pool")
pool = pools.create_pool_manager(
    config=pools.PoolConfig(min_pool_size=2, max_pool_size=2),
    image=sys.argv[1],
    keep_template=True,
    skip_environment_setup=True,
    runtime_configs={"network_mode": "none", "command": ["sh", "-c", START]},
)
times = []
try:
    for _ in range(int(sys.argv[2])):
        time.sleep(0.4)
        started = time.perf_counter()
        with sessions.SandboxSession(pool=pool) as session:
            stdout = session.run(CODE).stdout
        times.append(time.perf_counter() - started)
        if stdout.strip() != "[1, 2, 3]":
            sys.exit(f"llm-sandbox printed {stdout!r}, expected '[1, 2, 3]'")
finally:
    pool.close()
print(statistics.median(times) * 1000)
