import json
import os

from filelock import FileLock

from qa_models.training.checkpoints.files import CHECKPOINT
from search.runs.cleanup import remove_old_checkpoints
from tests.search.records import add_trial, new_run


def test_the_best_stay_with_what_a_resume_or_the_ensemble_needs(tmp_path):
    run = new_run(tmp_path, keep=2)
    statuses = ["interrupted", "failed", "running", "stopped", "stopped", "completed", "diverged"]
    for score, status in enumerate([*statuses, "stopped"]):
        (add_trial(run, {}, score, status) / CHECKPOINT).touch()
    (tmp_path / "ensemble").mkdir()
    members = [{"checkpoint": f"trials/0005/{CHECKPOINT}"}]
    (tmp_path / "ensemble" / "ensemble.json").write_text(json.dumps({"members": members}))
    remove_old_checkpoints(run)
    kept = sorted(int(path.parent.name) for path in tmp_path.glob(f"trials/*/{CHECKPOINT}"))
    assert kept == [1, 2, 3, 5, 7, 8]


def test_old_pretraining_goes_unless_a_trial_is_reading_it(tmp_path):
    run, folder = new_run(tmp_path, keep=1), tmp_path / "pretraining"
    folder.mkdir()
    for age, name in enumerate("abc"):
        (folder / f"{name}.safetensors").touch()
        os.utime(folder / f"{name}.safetensors", (0, 100 - age))
    with FileLock(folder / ".c.lock"):
        remove_old_checkpoints(run)
    assert sorted(path.stem for path in folder.glob("*.safetensors")) == ["a", "c"]
