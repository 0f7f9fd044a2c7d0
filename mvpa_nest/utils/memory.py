"""How much memory this job really has. Batch queues and containers grant less than the machine's."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

GIB = 2**30
# Any job has this much, and asking the system would take longer than a small analysis.
SURELY_FREE = 2**28

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def shortage(n_bytes: float) -> str | None:
    """None if this much more fits into memory, and otherwise the need and the room in words."""
    if n_bytes <= SURELY_FREE or n_bytes <= (room := free_memory()):
        return None
    return f"{n_bytes / GIB:,.1f} GiB of memory, but this job has {room / GIB:,.1f} GiB left"


@cache
def reuse_freed_memory() -> None:
    """Let each fold have the memory that the last one freed. Getting it anew from the system can take a third of a job.

    glibc keeps twice as much as the largest block, of up to 32 MiB, that was ever freed. This one is never touched.
    """
    np.empty(31 * 2**20, np.uint8)


def free_memory() -> int:
    """The lowest limit on this process, less what it holds. Other processes come and go, so they do not count."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = min(psutil.virtual_memory().total, *_cgroup_limits(), 2**62) - used.rss

    if hasattr(process, "rlimit"):  # Grid Engine limits the address space
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            room = min(room, address_space - used.vms)
    return max(room, 0)


def _cgroup_limits() -> Iterator[int]:
    """Those of the process's control group and of all above it: Slurm sets the limit on the job, not on its task."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if not controllers:
            root, file_name = CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):  # version 1
            root, file_name = CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue

        group = Path(name.lstrip("/"))
        files = [root / folder / file_name for folder in (group, *group.parents)]
        limits = [file.read_text().strip() for file in files if file.exists()]
        yield from (int(limit) for limit in limits if limit.isdigit())
