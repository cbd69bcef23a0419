import html
import os
import re
import shutil

import numpy as np
import pytest

from ensemble.build import build
from ensemble.report.breakdown import Habits, groups, habits, question_word
from ensemble.selection.candidates import gather
from qa_models.data.corpus import Texts
from tests.ensemble.conftest import train
from tests.support import corpus_of, entry, run

MARKUP = "</script><img src=x onerror=alert(1)><!--"
TEXTS = Texts(ids=[], contexts=[], questions=["Who?", "To whom?", "Eh?"], answers=[["a"], [], []])


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("In what year was he who won born?", "what"),
        ("How many?", "how many"),
        ("However whole, WHOSE is it?", "who"),
        ("Name it.", "other"),
    ],
)
def test_a_question_goes_by_its_first_question_word(question, word):
    assert question_word(question) == word


def test_groups_and_habits_by_hand():
    scores = np.array([[0, 50, 100], [100, 100, 100], [0, 0, 0]])
    found = [
        (g.label, g.questions, g.scores.f1, g.members) for g in groups(TEXTS, scores, [scores / 2])
    ]
    assert found == [
        ("All", 3, 50, [25]),
        ("Answerable", 1, 50, [25]),
        ("Unanswerable", 2, 50, [25]),
        ("who", 2, 75, [37.5]),
        ("other", 1, 0, [0]),
    ]
    assert habits(["a b", "", "a b c d"], TEXTS) == pytest.approx(Habits(3, 2, 4, 100 / 3, 0, 50))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    context = f"😀😀 {MARKUP} my cat"

    def paragraph(name, count):
        return context, [
            entry(f"{MARKUP}{n}", MARKUP + name, "cat", context=context) for n in range(count)
        ]

    training = [paragraph(" a", 64), ("No pets.", [entry("none", "Why?")])]
    corpus = corpus_of(folder, training, [paragraph(" b", 30)], [])
    trained = train(corpus, folder / "<i>run", epochs=60)
    build(trained, *gather([trained], 1), max_models=1)
    return trained / "report.html"


def test_the_page_has_every_part_and_no_markup_of_the_users(page):
    text = page.read_text(encoding="utf-8")
    assert re.findall("<h3>(.*)</h3>", text) == [
        "Members and weights",
        "Score against ensemble size",
        "No-answer threshold",
        "Confidence",
        "By kind of question",
        "Answer lengths and abstention",
        "Dev questions",
    ]
    assert (text.count("<svg"), text.count("</script>")) == (4, 2)
    assert "<img" not in text
    assert "<i>run" not in text


@pytest.mark.skipif(os.geteuid() or not shutil.which("chromium"), reason="needs Chromium, and root")
def test_a_browser_marks_the_span_and_shows_markup_as_text(page, tmp_path):
    browser = ["unshare", "--net", "chromium", "--headless", "--no-sandbox", "--dump-dom"]
    shown = run(browser, f"--user-data-dir={tmp_path}", "--virtual-time-budget=999", page.as_uri())
    listed = shown.stdout.partition('<div id="browser">')[2].partition("<script")[0]
    assert "25 of 30 shown" in listed
    assert re.findall("<mark[^>]*>(.*?)</mark><sup>(.*?)</sup>", listed) == [("cat", "Ensemble M1")]
    assert f"😀😀 {html.escape(MARKUP)} my <mark" in listed
    assert "<img" not in listed
