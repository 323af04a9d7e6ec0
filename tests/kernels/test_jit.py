import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from pbpca.kernels.vector import log32
print(round(float(log32(np.float32(np.e))), 4), len(log32.stats.cache_misses))
"""


def start(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, stdout=subprocess.PIPE, text=True)


def test_of_tasks_that_start_together_only_one_compiles(tmp_path):
    tasks = [start(tmp_path) for _ in range(3)]
    assert sorted(task.communicate()[0].strip() for task in tasks) == ["1.0 0", "1.0 0", "1.0 1"]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache").communicate()[0].strip() == "1.0 1"
