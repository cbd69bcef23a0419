import pytest
from pydantic import ValidationError

from qa_models.config import Config, listed
from qa_models.config.recipes import RECIPES, recipe
from qa_models.config.rules import DORMANT, NEEDS
from qa_models.errors import InputError

SENSELESS = [
    ({"character_dropout": 0.1}, "characters=true"),
    ({"project_characters": False}, "characters=true"),
    ({"contextual_width": 64}, "contextual_encoder"),
    ({"contextual_shared": True}, "contextual_layers"),
    ({"modeling_width": 64}, "modeling_encoder"),
    ({"modeling_shared": True, "modeling_layers": 1}, "modeling_layers"),
    ({"end_encoder": "lstm", "layout": "qanet"}, "layout"),
    ({"positions": "learned"}, "modeling_encoder"),
    ({"second_positions": True}, "modeling_encoder"),
    ({"stochastic_depth": 0.1, "modeling_encoder": "transformer"}, "modeling_encoder"),
    ({"block_norm": False}, "modeling_encoder"),
    ({"convolution_to_output": True, "convolution": "before_attention"}, "after_attention"),
    ({"activation": "gelu", "highway_layers": 0}, "highway_layers"),
    ({"modeling_encoder": "qanet", "layout": "joint"}, "layout"),
    ({"modeling_layers": 3, "layout": "joint"}, "layout"),
    ({"convolution": "after_attention", "layout": "joint"}, "layout"),
    ({"attention_highway": True, "layout": "joint"}, "layout"),
    ({"self_attention": True, "layout": "joint"}, "layout"),
    ({"question_pointer": True, "layout": "joint"}, "layout"),
    ({"answerability_head": True, "layout": "joint"}, "layout"),
    ({"epsilon": 1e-7}, "optimizer"),
    ({"sentence_features": True}, "match_features"),
    ({"sentence_check": True}, "answerability_head"),
    ({"attention_start": "similar", "layout": "joint"}, "layout"),
    ({"excerpt_tokens": 32}, "excerpt_share"),
    ({"drop_factor": 0.5}, "drop_share"),
    ({"pretraining_rate": 0.1}, "pretraining other"),
    ({"frozen_layers": 2}, "family=pretrained"),
    ({"characters": True, "family": "pretrained", "start_from": "x"}, "family=word"),
    ({"family": "pretrained"}, "--from"),
    ({"drop_share": 0.1, "decay_share": 0.5}, "decay_share"),
    ({"project_characters": False, "characters": True}, "embedding_size (100)"),
    ({"character_channels": 1, "character_kernel": "2,3", "characters": True}, "character_kernel"),
    ({"attention_heads": 3, "self_attention": True}, "twice hidden_size (200)"),
    ({"attention_heads": 4, "modeling_encoder": "qanet", "modeling_width": 6}, "modeling_width"),
]


@pytest.mark.parametrize(("options", "other"), SENSELESS, ids=str)
def test_a_senseless_combination_is_refused_naming_its_fields(options, other):
    with pytest.raises(ValidationError):
        Config(**options)
    with pytest.raises(InputError) as refusal:
        Config().changed(options)
    assert next(iter(options)) in str(refusal.value)
    assert other in str(refusal.value)


def test_every_need_has_a_case_above():
    assert set(NEEDS) - DORMANT <= {next(iter(options)) for options, _ in SENSELESS}


def test_a_part_that_goes_takes_its_options_with_it():
    recurrent = recipe("qanet").changed({"contextual_encoder": "lstm", "modeling_encoder": "lstm"})
    assert (recurrent.stochastic_depth, recurrent.block_norm) == (0, True)
    assert recipe("qanet").changed({"characters": "false"}).character_dropout is None
    assert recipe("qanet").changed({"contextual_encoder": "lstm"}).stochastic_depth == 0.1


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_survives_json_and_the_command_line(name):
    config = recipe(name)
    assert Config.model_validate_json(config.model_dump_json()) == config
    assert (
        Config().changed(dict(pair.split("=") for pair in listed(dict(config)).split())) == config
    )


@pytest.mark.parametrize("widths", ["", "2,", "0", "2,17", "two", "2.5"])
def test_bad_kernel_widths_are_refused(widths):
    with pytest.raises(InputError, match="character_kernel"):
        Config().changed({"character_kernel": widths})


def test_no_two_recipes_are_the_same():
    assert len({entry.config for entry in RECIPES.values()}) == len(RECIPES) == 17


@pytest.mark.parametrize(
    ("name", "changes", "rate", "decay"),
    [
        ("qanet", {"optimizer": "adadelta"}, 0.5, 3e-7),
        ("qanet", {"optimizer": "adamw"}, 0.001, 3e-7),
        ("qanet", {"optimizer": "adadelta", "learning_rate": 0.1}, 0.1, 3e-7),
        ("pretrained", {"optimizer": "adam"}, 5e-5, 0),
    ],
)
def test_an_optimizer_does_not_inherit_what_suits_only_another(name, changes, rate, decay):
    config = recipe(name).changed(changes)
    assert (config.in_effect("learning_rate"), config.in_effect("weight_decay")) == (rate, decay)
