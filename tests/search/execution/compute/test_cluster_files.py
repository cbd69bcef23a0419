"""The cluster files, as far as they can be checked without a cloud."""

import copy

import pytest
import yaml
from botocore.session import Session
from botocore.validate import validate_parameters
from ray.autoscaler._private.util import prepare_config, validate_config

from search.execution.compute.capacity import Launcher
from search.execution.compute.resources import Machine
from tests.support import ROOT

AWS, LOCAL, STACK = (
    yaml.safe_load((ROOT / name).read_text())
    for name in ("cluster.yaml", "cluster-local.yaml", "deploy/aws-stack.yaml")
)


@pytest.mark.parametrize("config", [AWS, LOCAL], ids=["aws", "local"])
def test_ray_accepts_the_file_and_adds_no_unsafe_default(config):
    whole = prepare_config(copy.deepcopy(config))
    validate_config(whole)
    assert whole["auth_mode"] == "token"
    assert "security_group" not in whole["provider"]  # Ray's own lets in SSH alone
    commands = str([value for key, value in whole.items() if key.endswith("_commands")])
    assert "--include-dashboard=false" in commands
    assert "0.0.0.0" not in commands
    assert "pip install" not in commands
    assert all((ROOT / path).exists() for path in whole["file_mounts"].values())


def test_both_files_set_a_node_up_alike():
    alike = {key for key in LOCAL if LOCAL[key] == AWS[key]}
    assert set(LOCAL) - alike == {"provider", "auth", "head_start_ray_commands"}
    ours, theirs = (config["head_start_ray_commands"][-1] for config in (LOCAL, AWS))
    assert ours == f"export RAY_enable_autoscaler_v2=0; {theirs}"


@pytest.mark.parametrize("name", AWS["available_node_types"])
def test_a_node_is_a_valid_request_to_ec2_with_a_profile_of_the_stack(name):
    """Ray passes `node_config` to RunInstances as it is."""
    request = AWS["available_node_types"][name]["node_config"] | {"MinCount": 1, "MaxCount": 1}
    shape = Session().get_service_model("ec2").operation_model("RunInstances").input_shape
    validate_parameters(request, shape)
    assert request["InstanceType"] in shape.members["InstanceType"].enum
    profiles = [r["Properties"].get("InstanceProfileName") for r in STACK["Resources"].values()]
    assert request["IamInstanceProfile"]["Name"] in profiles


def test_a_search_can_tell_what_either_cluster_may_grow_to():
    assert Launcher.of(prepare_config(copy.deepcopy(LOCAL))) == Launcher(listed=2)
    whole = prepare_config(copy.deepcopy(AWS))
    head, gpu = (whole["available_node_types"][name] for name in ("head", "gpu"))
    assert (head["resources"], gpu["min_workers"]) == ({"CPU": 0}, 0)
    gpu["resources"] = {"CPU": 4, "GPU": 1, "memory": 10**10}  # `ray up` asks AWS for these
    assert Launcher.of(whole) == Launcher([Machine(4, 1, 10**10)] * 4)
