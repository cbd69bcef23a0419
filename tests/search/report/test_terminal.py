import time

from search.report.terminal import standing
from search.runs.limits import Clock, Limits
from tests.search.records import add_trial, new_run


def test_one_line_has_the_trials_what_is_left_and_the_best(tmp_path):
    run = new_run(tmp_path, demo=False)
    for score, status in [(60, "completed"), (70, "completed"), (40, "paused")]:
        add_trial(run, {}, score, status)
    add_trial(run, {}, 99, seed=1)
    assert standing(run, Limits(trials=20), Clock(3600, time.time() - 600)) == (
        "Trials after 10.0 min: 3 completed, 1 paused; 3 of 20 begun; 50 min left; "
        "best so far: trial 2, dev score 70.00, F1 70.00"
    )
