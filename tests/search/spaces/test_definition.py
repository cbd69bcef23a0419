import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.errors import InputError
from search.calls.request import request_of
from search.spaces.axes import Axis
from search.spaces.definition import MOST_BYTES, read_definition
from search.spaces.search_space import Space
from tests.search.records import definition_of, options_of
from tests.support import TINY

MINE = """\
base: tiny
set:
  hidden_size: 8
vary:
  epsilon: [1e-8, 1e-6]
  optimizer: [adadelta, adamw]
  characters: [no, yes]
  character_kernel:
    choices: [3, [2, 3]]
    when: {characters: true}
first:
  - {optimizer: adadelta}
"""


def request(folder, text, *arguments, name="mine.yaml"):
    (folder / name).write_text(text, encoding="utf-8")
    return request_of(options_of(["--space", str(folder / name), *arguments]))


def test_a_file_gives_the_points_that_it_describes(tmp_path):
    space = request(tmp_path, MINE).space_at(1)
    configs = [space.config(point) for point in space.points()]
    assert len(configs) == len(set(configs)) == 3 * 3  # Adadelta has no epsilon
    assert {c.hidden_size for c in configs} == {8}
    assert {c.character_kernel for c in configs if c.characters} == {(3,), (2, 3)}
    assert [point["optimizer"] for point in space.known_good()] == ["adamw", "adadelta"]


def test_the_command_line_overrides_the_file(tmp_path):
    arguments = ["--base", "fast", "--set", "hidden_size=4", "--set", "characters=false"]
    space = request(tmp_path, MINE, *arguments).space_at(1)
    assert (space.base.hidden_size, space.base.modeling_layers) == (4, 2)
    assert len(list(space.points())) == 3


def test_a_recipe_that_is_listed_twice_counts_once(tmp_path):
    assert definition_of(tmp_path, "compare: [fast, bidaf, fast]").compare == ("fast", "bidaf")


def test_a_file_can_compare_recipes(tmp_path):
    space = request(tmp_path, "compare: [fast, bidaf]\nset: {dropout: 0.3}").space_at(1)
    assert [(c.characters, c.dropout) for c in space.configs()] == [(True, 0.3), (False, 0.3)]


@pytest.mark.parametrize(
    "saved",
    [
        MINE.encode("utf-8-sig"),
        MINE.encode("utf-16"),
        MINE.replace("\n", "\r\n").encode(),
        f"---\n# größer\n{MINE}\n\n".replace("1e-8", "0.00000001").replace("yes", "True").encode(),
    ],
)
def test_how_a_file_was_saved_makes_no_difference(tmp_path, saved):
    (tmp_path / "saved.yaml").write_bytes(saved)
    assert read_definition(tmp_path / "saved.yaml") == definition_of(tmp_path, MINE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected lines of the form"),
        ("base: fast", "either the key vary"),
        ("varies: {dropout: [0]}", "unknown key 'varies'; did you mean vary?"),
        ("vary: {dropuot: [0]}", "vary.dropuot: unknown option 'dropuot'; did you mean"),
        (
            "vary: {dropout: [0, 2]}",
            "vary.dropout: .* equal to 0.9, not '2'",
        ),
        ("vary: {dropout: 0.1}", "vary.dropout: .* one value goes under set"),
        ("vary: {dropout: []}", "vary.dropout: expected a list of 1 to 100"),
        ("vary: {dropout: {min: 0.1}}", "vary.dropout: give a list of choices, or min and max"),
        ("vary: {dropout: {min: 0.3, max: 0.1}}", "vary.dropout: min must be below max"),
        (
            "vary: {dropout: {min: 0, max: 0.5, log: true}}",
            "dropout: a log range needs a min",
        ),
        ("vary: {dropout: {min: 0, max: 0.5, step: 0.2}}", "vary.dropout: step must divide"),
        ("vary: {dropout: {low: 0, max: 0.5}}", "vary.dropout: unknown key 'low'"),
        ("vary: {hidden_size: {min: 2, max: 4, step: 0.5}}", "hidden_size: step must be a whole"),
        ("vary: {optimizer: {min: adam, max: adamw}}", "optimizer: a range is for numbers"),
        ("vary: {seed: [1, 2]}", "vary.seed: cannot vary"),
        ("vary: {beta1: {choices: [0], when: {beta2: 0}}, beta2: [0]}", "when: beta2 must stand"),
        (
            "vary: {stochastic_depth: [0, 0.1]}",
            "stochastic_depth: applies to no trial.*needs",
        ),
        (
            "set: {convolution: after_attention}\nvary: {convolution_kernel: [2, 4]}",
            "vary: convolution_kernel must be odd",
        ),
        ("vary: {dropout: [0]}\nset: {dropout: 0}", "set: dropout is under vary too"),
        ("vary: {dropout: [0]}\nfirst: [{dropout: 0.5}]", "first: dropout=0.5 is not among"),
        ("vary: {dropout: [0]}\nbase: fats", "base: unknown recipe 'fats'"),
        ("vary:\n  dropout: [0]\n  dropout: [0.1]", 'line 3: found duplicate key "dropout"'),
        ("vary:\n\tdropout: [0]", "line 2: found character"),
        ("compare: [fast]\nbase: tiny", "base: only set goes with compare"),
        ("vary: [dropout]", "vary: Input should be a valid dictionary"),
        ("vary: {dropout: {choices: [0], when: [a]}}", "vary.dropout.when: Input should be a"),
        ("vary: {dropout: [{a: b}]}", "vary.dropout: dropout: expected a value"),
        ("vary: {dropout: [0]}\nfirst: [{dropout: x}]", r"first\[0\]: dropout: Input should"),
        ("vary: {dropout: [0]}\nfinalists: many", "finalists: Input should be a valid integer"),
        ("vary: {dropout: [0]}\nfirst: []", "first: .* at least 1"),
        ("compare: [fast, bidfa]", r"compare\[1\]: unknown recipe"),
        ("vary: &a {dropout: *a}", "vary|recursive"),
        ("vary: " + "[" * 1500, "nested too deeply|line 1"),
        ("#" * MOST_BYTES + "\n", "larger than"),
    ],
    ids=lambda text: text[:40],
)
def test_an_error_names_the_file_and_the_key(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*({message})"):
        request(tmp_path, text)


def test_a_run_goes_on_with_a_renamed_or_reworded_file_but_not_with_a_changed_one(tmp_path):
    earlier = request(tmp_path, MINE)
    request(tmp_path, f"# a note\n{MINE}", name="b.yml").check_continues(earlier, Path("run"))
    with pytest.raises(InputError, match="differs in epsilon"):
        request(tmp_path, MINE.replace("1e-6", "1e-5")).check_continues(earlier, Path("run"))
    with pytest.raises(InputError, match="hidden_size=8"):
        request(tmp_path, MINE.replace(": 8", ": 6")).check_continues(earlier, Path("run"))


def test_a_run_goes_on_with_a_built_in_space_as_it_was_when_the_run_began(tmp_path):
    setting = ["--set", "epsilon=1e-6"]  # on an axis that the built-in one lacks
    earlier = request(tmp_path, MINE, *setting).model_copy(update={"space": "leaderboard"})
    again = request_of(options_of(["--space", "leaderboard", *setting]), earlier)
    assert again == earlier

    other = request_of(options_of(["--space", "ablation", *setting]), earlier)
    with pytest.raises(InputError, match="another space, leaderboard"):
        other.check_continues(earlier, Path("run"))


@given(st.floats(1e-9, 1e3), st.floats(1.001, 1e6), st.booleans(), st.integers(0, 99))
def test_a_sample_lies_on_its_axis(low, ratio, log, seed):
    axis = Axis(min=low, max=low * ratio, log=log)
    assert axis.min <= axis.sample(random.Random(seed)) <= axis.max


def test_every_point_of_a_space_is_found_however_few_are_drawn():
    space = Space(TINY, {"hidden_size": Axis(min=2, max=2000)})
    near = space.near({"hidden_size": 2}, random.Random(0))
    assert {point["hidden_size"] for point in near} == set(range(2, 2001))


def test_a_range_of_rates_starts_from_the_one_that_the_base_trains_at():
    space = Space(TINY, {"learning_rate": Axis(min=1e-5, max=0.1, log=True)})
    assert space.known_good() == [{"learning_rate": 2e-3}]


WORDS = "choices min max step log when dropout optimizer hidden_size adam fast 0 0.5 4 true none"
YAML = st.recursive(
    st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(inner, inner, max_size=3).map(
            lambda pairs: "{" + ", ".join(f"? {k}: {v}" for k, v in pairs.items()) + "}"
        )
    ),
    max_leaves=5,
)
PLACES = [
    *("vary: X", "compare: X", "vary: {dropout: X}", "vary: {dropout: {min: X, max: 0.5}}"),
    "vary: {dropout: {choices: [0], when: X}}",
    *(f"vary: {{dropout: [0]}}\n{key}: X" for key in ("set", "first", "base", "finalists")),
]


@pytest.mark.parametrize("place", PLACES)
@given(YAML)
def test_any_yaml_is_a_space_or_gets_an_error_that_names_the_file(tmp_path_factory, place, text):
    try:
        found = definition_of(tmp_path_factory.getbasetemp(), place.replace("X", text))
    except InputError as error:
        assert "mine.yaml" in str(error)
    else:
        assert found.vary or found.compare
