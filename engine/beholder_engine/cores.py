"""How many threads the runtimes use."""

import psutil


def physical_cores() -> int:
    """A container or `taskset` may allow fewer than the machine has."""
    cores = psutil.cpu_count(logical=False) or 1
    affinity = getattr(psutil.Process(), "cpu_affinity", None)  # macOS has none
    return min(cores, len(affinity())) if affinity else cores
