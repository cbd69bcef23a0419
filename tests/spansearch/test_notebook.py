"""The API in a real Jupyter kernel, whose user has a Ray of their own. The cells run in order."""

import pandas as pd
import psutil
import pytest
from jupyter_client.manager import KernelManager

import spansearch
from tests.search.processes import all_end
from tests.support import example

OWN_RAY = """
from search.execution.compute.local_ray import local_ray
import os, signal, threading, ray, torch
own_ray = local_ray(1, 0)
own_ray.__enter__()
kept = ray.put("mine")
assert ray.get(ray.remote(lambda: 7).remote()) == 7
torch.set_num_threads(3)

def state():
    signals = list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)))
    threads = {thread.name for thread in threading.enumerate()} - {"IPythonHistorySavingThread"}
    numbers = torch.get_rng_state().tolist(), torch.get_num_threads(), 5e-324 * 2 > 0
    return dict(os.environ), signals, threads, numbers, os.getcwd()

before = state()
"""
LONG = (
    "run = spansearch.search('demo', base='tiny', space={'vary': {'dropout': [0, 0.1]}}, "
    "trials=1, epochs=%s, out='%s')"
)


class Notebook:
    def __init__(self, folder):
        self.folder, self.kernel = folder, KernelManager(transport="ipc", ip=str(folder / "k"))
        self.kernel.start_kernel(cwd=folder)
        self.client = self.kernel.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run(self, code, error=None, interrupt_at=None):
        """What the cell showed."""
        shown = []

        def hear(message):
            shown.append(message["content"].get("text", ""))
            if (
                interrupt_at
                and interrupt_at in shown[-1]
                and interrupt_at not in "".join(shown[:-1])
            ):
                self.kernel.interrupt_kernel()

        reply = self.client.execute_interactive(code, output_hook=hear, timeout=400)["content"]
        assert reply.get("ename") == error, "\n".join([*shown, *reply.get("traceback", [])])
        return "".join(shown)

    def family(self):
        return psutil.Process(self.kernel.provisioner.pid).children(recursive=True)


@pytest.fixture(scope="module")
def notebook(isolated, tmp_path_factory):
    notebook = Notebook(tmp_path_factory.mktemp("nb"))
    try:
        notebook.run(OWN_RAY)
        yield notebook
    finally:
        notebook.client.stop_channels()
        notebook.kernel.shutdown_kernel(now=True)


def test_the_readmes_example_runs_and_shows_progress(notebook, files, encoders):
    rows = pd.DataFrame(spansearch.read_questions(files.train[0])[:300])
    rows["answer"] = [", ".join(answers["text"][:1]) for answers in rows.pop("answers")]
    rows.to_csv(notebook.folder / "mine.csv", index=False)
    code = example("README.md").replace("deepset/tinyroberta-squad2", str(encoders()))
    shown = notebook.run(code.replace('time="30m"', "trials=1, epochs=0.5"))
    assert "trial 1 running" in shown
    assert "Cross-fitted" in shown
    assert "Answer(text=" in shown

    written = pd.read_csv(notebook.folder / "runs/mine/trials.csv")
    trials = spansearch.open_run(notebook.folder / "runs/mine").trials
    pd.testing.assert_frame_equal(trials, written, check_dtype=False)
    notebook.run("assert spansearch.load(run).scores == model.scores != {}")


def test_bad_input_raises_and_the_kernel_lives(notebook):
    notebook.run("spansearch.search([{'question': 'Who?'}], start_from='./no')", "InputError")
    notebook.run("spansearch.search('demo', time=60)", "InputError")


def test_an_interrupted_search_goes_on(notebook):
    shown = notebook.run(LONG % (1.5, "second"), "KeyboardInterrupt", interrupt_at="trial 1 paused")
    assert "make the same call with out='second'" in shown
    (before,) = spansearch.open_run(notebook.folder / "second").trials.itertuples()
    assert before.status in ("interrupted", "paused")
    assert 0 < before.epochs < 1.5

    notebook.run(LONG % (1.5, "second"))
    (after,) = spansearch.open_run(notebook.folder / "second").trials.itertuples()
    assert (after.status, after.epochs) == ("completed", 1.5)


def test_the_kernel_is_as_it_was(notebook):
    notebook.run("spansearch.train('demo', recipe='tiny', epochs=0.05, out='one')")
    notebook.run("assert state() == before, [(a, b) for a, b in zip(state(), before) if a != b]")
    notebook.run("assert ray.get([kept, ray.remote(lambda: 8).remote()]) == ['mine', 8]")


def test_a_search_ends_with_its_kernel(notebook):
    notebook.run("own_ray.__exit__(None, None, None)")
    notebook.client.execute(LONG % (500, "third"))
    while "trial 1 running" not in notebook.client.get_iopub_msg(timeout=200)["content"].get(
        "text", ""
    ):
        pass
    family = notebook.family()
    psutil.Process(notebook.kernel.provisioner.pid).kill()
    assert all_end(family)
    assert list(spansearch.open_run(notebook.folder / "third").trials.status) == ["interrupted"]
