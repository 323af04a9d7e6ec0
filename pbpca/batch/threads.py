"""How a process uses its CPUs. Nothing here loads a numerical library."""

import gc
import os

# This holds numerical libraries to one thread, if it is set before they are imported.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def collect_garbage_rarely() -> None:
    """Imports and long surveys make objects that last, and Python's default walks them again and again."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def granted_cpus() -> int:
    """What the affinity mask, the cgroup and SLURM all allow. SLURM need not enforce its own grant."""
    from joblib import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or ""
    return max(1, min(cpu_count(), int(granted))) if granted.isdecimal() else cpu_count()
