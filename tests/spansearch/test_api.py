import inspect
import json
import os
import re
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import spansearch
from ensemble.predictor import Answer
from search.calls.options import SearchOptions
from search.calls.request import request_of
from spansearch import InputError, UnfinishedError
from tests.support import CHECK, ENSEMBLE, PREDICT, SCORE, SEARCH, TRAIN, run

ROWS = [
    {"id": "a", "question": "Who?", "context": "Ada wrote it in 1843.", "answer": "Ada"},
    {"id": "b", "question": "When?", "context": "Ada wrote it in 1843.", "answer": "1843"},
    {"id": "c", "question": "Why?", "context": "Ada wrote it in 1843.", "answer": ""},
]


@pytest.mark.parametrize(
    ("command", "function", "others"),
    [
        (SEARCH, spansearch.search, set()),
        (TRAIN, spansearch.train, {"list"}),
        (ENSEMBLE, spansearch.Run.ensemble, set()),
        (PREDICT, spansearch.load, {"context", "question", "out", "top"}),
    ],
)
def test_each_option_is_a_keyword(command, function, others):
    usage = run(command, "--help").stdout.partition("\n\n")[0]
    options = {name.replace("-", "_") for name in re.findall(r"--([\w-]+)", usage)} - others
    keywords = inspect.signature(function).parameters.keys() - {"self", "others", "model"}
    assert {"start_from" if name == "from" else name for name in options} == keywords


def test_importing_it_is_light_and_changes_no_variable():
    code = (
        "import os, sys; before = dict(os.environ); import spansearch; assert before == os.environ"
        "\nprint({'torch', 'ray', 'optuna', 'spacy', 'pandas', 'numpy'} & sys.modules.keys())"
    )
    assert run([sys.executable, "-c", code]).stdout == "set()\n"


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("search.py", "import spansearch"),
        ("ensemble.py", "import spansearch"),
        ("search/__init__.py", "import spansearch"),
        ("search.py", "import ensemble.predictor"),
    ],
)
def test_a_file_that_hides_a_package_is_named_and_not_run(name, statement, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("print('ran')")
    result = run([sys.executable, "-c", statement], cwd=tmp_path, code=1)
    assert f"ImportError: {tmp_path / name} hides" in result.stderr
    assert not result.stdout


class TestQuestions:
    def test_every_holder_reads_as_the_file_does(self, files, tmp_path):
        run(CHECK, files.dev[0], "--out", tmp_path / "rows.jsonl")
        rows = list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
        table = pd.DataFrame(rows)
        table.to_parquet(tmp_path / "rows.parquet")
        arrays = pd.read_parquet(tmp_path / "rows.parquet")
        arrays.to_csv(tmp_path / "rows.csv")
        holders = [
            *(files.dev[0], str(files.dev[0]), json.loads(files.dev[0].read_text())),
            *(rows, iter(rows), table, table.set_index("id"), arrays),
            pd.read_csv(tmp_path / "rows.csv", dtype={"id": str}),
        ]
        for holder in holders:
            assert spansearch.read_questions(holder) == rows

    @pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
    def test_a_gap_is_no_answer_and_a_number_is_text(self, gap):
        table = pd.DataFrame(ROWS[1:]).assign(answer=[1843.0, gap], id=[7, 8], when=pd.NaT)
        first, second = spansearch.read_questions(table.convert_dtypes() if gap is pd.NA else table)
        assert (first["id"], first["answers"]) == ("7", {"text": ["1843"], "answer_start": [16]})
        assert second["answers"]["text"] == []

    @pytest.mark.parametrize(
        ("data", "message"),
        [
            (
                [ROWS[0], {"question": "Who?"}],
                "^the data, row 1: it needs a column or key for the c",
            ),
            (pd.DataFrame(ROWS)[["question", "context", "answer", "answer"]], "2 columns named"),
            ([], "^the data holds no questions"),
            (7, "must be a path, a DataFrame or a list of rows"),
            ([("Who?", "Ada")], "^the data, row 0"),
            ("nowhere.csv", "cannot read nowhere.csv"),
        ],
    )
    def test_bad_rows_are_named_as_the_caller_knows_them(self, data, message):
        with pytest.raises(InputError, match=message):
            spansearch.read_questions(data)

    def test_scores_are_the_commands(self, tmp_path):
        answers = {"a": "Ada wrote", "b": "1843", "c": ""}
        (tmp_path / "gold.json").write_text(json.dumps(ROWS))
        (tmp_path / "answers.json").write_text(json.dumps(answers))
        printed = run(SCORE, tmp_path / "gold.json", tmp_path / "answers.json", "--json").stdout
        listed = [Answer(text, None, None, 1) for text in answers.values()]
        for given in (answers, tmp_path / "answers.json", list(answers.values()), iter(listed)):
            assert spansearch.score(pd.DataFrame(ROWS), given) == json.loads(printed)
        assert spansearch.score(ROWS, {"b": "1843"}, only_predicted=True)["missing"] == 2

    @pytest.mark.parametrize(
        ("predictions", "message"),
        [
            (["Ada"], "1 predictions for 3 questions"),
            ({"a": "Ada"}, "2 of 3 questions have no prediction"),
            ({"z": ""}, "none of the 3 questions of the data"),
            (["Ada", None, ""], "the answer to 'b' must be text"),
        ],
    )
    def test_predictions_that_do_not_match_are_refused(self, predictions, message):
        with pytest.raises(InputError, match=message):
            spansearch.score(ROWS, predictions)


def test_a_dictionary_is_the_space_that_its_file_would_be(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "base: tiny\nset: {character_kernel: [2, 3]}\nvary:\n  residual: [true, false]\n"
        "  end_encoder: [none, qanet]\n  hidden_size: [8, 16]\n"
        "  learning_rate: {min: 1e-5, max: 0.01, log: true}"
    )
    vary = {
        "residual": (True, False),
        "end_encoder": [None, "qanet"],
        "hidden_size": np.array([8, 16]),
        "learning_rate": {"min": 1e-5, "max": 0.01, "log": True},
    }
    spaces = [
        {"base": "tiny", "set": {"character_kernel": (2, 3)}, "vary": vary},
        tmp_path / "a.yaml",
    ]
    first, second = (request_of(SearchOptions.of({"space": space})) for space in spaces)
    assert first.definition == second.definition
    assert SearchOptions.of({"time": timedelta(minutes=1.5)}).time == 90


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 0}, "--trials: expected a whole number above 0"),
        ({"trials": 2.5}, "--trials: expected a whole number"),
        ({"time": 60}, "such as 45s"),
        ({"set": {"hiden_size": 3}}, "did you mean hidden_size"),
        ({"space": {"vary": {"dropout": [2]}}}, "^space: vary.dropout"),
        ({"data": {"training": ROWS}}, "must have the key train"),
        ({"data": {"train": ROWS, "dev": [{}]}}, "^the dev data, row 0"),
        ({"code": object()}, "name a .py file"),
    ],
)
def test_bad_options_raise_and_leave_nothing(options, message, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        spansearch.search(**{"data": ROWS, "vectors": files.vectors} | options)
    assert not os.listdir()  # noqa: PTH208


def test_rows_train_the_model_that_their_files_do(files, data, tmp_path, capfd):
    options = {"recipe": "tiny", "epochs": 0.3, "vectors": files.vectors}
    splits = {
        "train": pd.DataFrame(spansearch.read_questions(files.train[0])),
        "dev": spansearch.read_questions(files.dev[0]),
        "test": files.test[0],
    }
    model = spansearch.train(splits, **options, set={"dropout": 0}, out=tmp_path / "a")
    out, progress = capfd.readouterr()
    assert not out
    assert "epoch 0.3: dev NLL" in progress
    run(TRAIN, *data, "--recipe=tiny", "--epochs=0.3", "--set=dropout=0", "--out", tmp_path / "b")
    assert list(model.answers(splits["dev"])) == list(
        spansearch.load(tmp_path / "b").answers(files.dev[0])
    )
    scores = spansearch.score(files.dev[0], model.answers(pd.DataFrame(splits["dev"])))
    assert scores["f1"] == pytest.approx(model.scores["f1"])

    found = spansearch.open_run(tmp_path / "a")
    assert found.trials[["status", "epochs"]].round(1).to_numpy().tolist() == [["completed", 0.3]]
    assert found.ensemble(tmp_path / "b", always_answer=True).answer("Who?", "Ada.").text
    assert "not found" not in capfd.readouterr().err  # the rows were never files
    with pytest.raises(InputError, match="holds no run"):
        spansearch.open_run(tmp_path)


def test_divergence_is_raised(corpus, tmp_path):
    settings = {"learning_rate": 10, "warmup_steps": 0, "gradient_clip": 1000, "ema_decay": 0}
    with pytest.raises(UnfinishedError, match="diverged"):
        spansearch.train(corpus.folder, recipe="tiny", epochs=2, set=settings, out=tmp_path)


def test_a_dry_run_prints_and_writes_nothing(corpus, tmp_path, capsys):
    assert spansearch.search(corpus.folder, base="tiny", out=tmp_path / "a", dry_run=True) is None
    assert "Resources" in capsys.readouterr().out
    assert not (tmp_path / "a").exists()
