"""Checking a machine's GPUs before a search counts on them."""

from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context

import torch

from qa_models.runtime.gpu.check import Gpus, admits_one_process, described, has_driver, usable_gpus

USE_CORES = "or give --gpus-per-trial 0 to train on cores"


def checked_gpus() -> Gpus:
    """In a process of its own, which holds no memory afterwards, and which cuDNN may abort."""
    if not has_driver() and not torch.cuda.is_available():
        return Gpus()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            found = pool.submit(usable_gpus).result()
        except BrokenExecutor:
            return Gpus(problem=described("a test of cuDNN and attention crashed"))
    return found._replace(memory=0) if admits_one_process() else found  # none to share


def problem_with_declared(found: Gpus) -> str | None:
    """On a node that has told Ray of a GPU. With no driver at all, that is taken for a logical
    one, which only shares out the node's cores.
    """
    if not found.usable and has_driver():
        return found.problem or "NVIDIA's driver shows no GPU; see what nvidia-smi says there"
    return found.problem
