"""What a SLURM job was given on this node. Not every cluster enforces that where we can see it."""

import os


def job_cores() -> int | None:
    return _number("SLURM_CPUS_PER_TASK") or _number("SLURM_CPUS_ON_NODE") or None


def job_memory() -> int | None:
    """In bytes, by whichever of --mem, --mem-per-cpu and --mem-per-gpu it was asked for."""
    megabytes = (
        _number("SLURM_MEM_PER_NODE")
        or _number("SLURM_MEM_PER_GPU") * _number("SLURM_GPUS_ON_NODE")
        or _number("SLURM_MEM_PER_CPU") * (job_cores() or 0)
    )
    return megabytes * 2**20 or None


def _number(name: str) -> int:
    return int(value) if (value := os.environ.get(name, "")).isdecimal() else 0
