"""The cores that a SLURM job was given. Not every cluster also enforces that with a mask."""

import os


def job_cores() -> int | None:
    given = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return next((int(cores) for cores in given if cores.isdecimal()), None)
