import re
from html.parser import HTMLParser

from qa_models.training.progress import Progress
from search.report.html.page import REPORT, write_report
from search.report.html.plots import learning_curves
from search.report.optuna_study import importance
from tests.search.records import add_trial, new_run
from tests.support import evaluation

HOSTILE = "<script>alert(1)<b onclick=x> & $\\frac$"


class Page(HTMLParser):
    def __init__(self, run, *, running=False):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        write_report(run, running=running)
        self.source = (run.folder / REPORT).read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def filled(folder):
    run = new_run(folder)
    for number, point in enumerate(list(run.space.points())[::19]):
        score = 40 + 20 * point["characters"] + number % 7
        add_trial(run, point, score, "stopped" if number % 5 else "completed")
    return run


def test_a_report_needs_nothing_else(tmp_path):
    page = Page(filled(tmp_path))
    assert page.tags.count("svg") == 4
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith("#") for link in links + re.findall(r"url\((.)", page.source))
    assert "Score against each option" in page.text
    assert "66.00" in page.text
    assert "In progress" not in page.text


def test_curves_carry_their_numbers_and_no_axis_passes_100(tmp_path):
    run = new_run(tmp_path)
    for score in (100, 99.9, 1):
        add_trial(run, {}, score)
    labels = re.findall(r">([^<>]+)</text>", Page(run).source)
    assert {"1, 2", "3", "100", *run.space.completed({})} <= set(labels)
    assert not [label for label in labels if label.isdigit() and int(label) > 100]


def test_importance_finds_the_option_that_matters(tmp_path):
    shares = importance(filled(tmp_path))
    assert max(shares, key=shares.get) == "characters"


def test_a_run_that_has_just_begun_has_a_report(tmp_path):
    assert "In progress" in Page(new_run(tmp_path), running=True).text


def test_a_start_is_drawn_before_any_trial_has_a_score_or_a_rung(tmp_path):
    run = new_run(tmp_path)
    number = run.add("start", {}, run.space.base, budget=0)
    progress = Progress(budget=0, evaluations=(evaluation(0, 80).model_copy(update={"epochs": 0}),))
    run.update(number, status="completed", progress=progress)
    assert "as it came" in learning_curves(run.starts, rungs=[])
    assert "as it came" in Page(run, running=True).text


def test_users_text_stays_text(tmp_path):
    (tmp_path / HOSTILE).mkdir()
    run = new_run(tmp_path / HOSTILE)
    add_trial(run, {}, 50, "failed", error=HOSTILE)
    page = Page(run)
    assert page.text.count(HOSTILE) == 4  # title, heading, cause, traceback
    assert not {"script", "b"} & set(page.tags)
