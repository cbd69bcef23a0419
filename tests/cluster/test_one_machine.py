"""Clusters on one machine: started by hand, or scaled from no workers as on AWS.

Ray's own stand-in for a cloud starts each worker as more processes on the head's machine.
"""

import json
from contextlib import closing

import pytest

from search.runs.folder import RunFolder
from tests.cluster.machines import Network, check_out, eventually
from tests.support import with_driver

HEAD = "f" * 51 + "00000"
CLOUD = {
    "cluster_name": "scaling",
    "max_workers": 2,
    "provider": {
        "type": "external",  # since the wheel lacks the defaults of the type fake_multinode
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "head_node_id": HEAD,
        "launch_multiple": True,
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 2}, "node_config": {}, "max_workers": 0},
        "gpu": {
            "resources": {"CPU": 1, "GPU": 1, "object_store_memory": 10**8},
            "node_config": {},
            "min_workers": 0,
            "max_workers": 2,
        },
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{
        f"{kind}_commands": [] for kind in ("initialization", "setup", "head_setup", "worker_setup")
    },
    **{f"{kind}_start_ray_commands": [] for kind in ("head", "worker")},
    "upscaling_speed": 100,
    "idle_timeout_minutes": 0.4,
}


@pytest.fixture
def head(tmp_path):
    with closing(Network(tmp_path)) as network:
        machine = network.machine("head")
        check_out(machine)
        yield machine


def test_a_search_starts_gpu_workers_and_they_go_afterwards(head):
    (head.home / "ray_bootstrap_config.yaml").write_text(json.dumps(CLOUD))
    (head.home / "shared").mkdir()
    (head.home / "seeds.yaml").write_text("compare: [tiny]\nset: {batch_size: 32}")
    head.run(
        "cd spansearch; ray get-auth-token --generate; export RAY_AUTH_MODE=token; "
        "RAY_FAKE_CLUSTER=1 RAY_enable_autoscaler_v2=1 "
        f"RAY_CLOUD_INSTANCE_ID={HEAD} RAY_OVERRIDE_NODE_ID_FOR_TESTING={HEAD} "
        "ray start --head --num-cpus=2 --include-dashboard=false --disable-usage-stats "
        "--autoscaling-config=~/ray_bootstrap_config.yaml"
    )
    search = (
        "cd spansearch; RAY_AUTH_MODE=token python search/run.py --data demo --epochs 3 "
        "--space ~/seeds.yaml --seeds 3 --address auto --storage ~/shared --out up"
    )

    def resources():
        return head.run("RAY_AUTH_MODE=token ray status").partition("Total Usage:")[2]

    assert "Up to 3 nodes with 4 cores and 2 GPUs; 1 up now" in head.run(f"{search} --dry-run")
    assert "GPU" not in eventually(resources)
    assert "2 at a time, each on 1 core and 1 GPU" in head.run(search)
    trials = RunFolder(head.home / "shared" / "up").trials.values()
    assert [(t.status, t.places) for t in trials] == [("completed", (f"{head.address} GPU 0",))] * 3
    assert " GPU" in resources()
    eventually(lambda: "GPU" not in resources())


def test_one_node_that_was_started_by_hand_needs_no_storage(head):
    (head.home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks for its cloud
    here = "cd spansearch; export RAY_AUTH_MODE=token; "
    search = f"{here}python search/run.py --data demo --base tiny --epochs 0.2 --address auto"
    head.run(f"{here}ray get-auth-token --generate")
    assert "cannot join a Ray cluster" in head.run(search, code=2)
    head.run(f"{here}ray start --head --include-dashboard=false --disable-usage-stats")
    assert "whether they have GPUs" in head.run(f"{search} --storage ~", code=2)
    head.run(f"{search} --trials 2 --out ~/one")
    statuses = sorted(trial.status for trial in RunFolder(head.home / "one").trials.values())
    assert statuses == ["completed", "paused"]


def test_a_node_whose_gpu_torch_cannot_use_is_refused(head):
    (head.home / "ray_bootstrap_config.yaml").write_text("{}")
    with_driver(head.home)
    here = "cd spansearch; export RAY_AUTH_MODE=token PATH=~:$PATH; "
    head.run(f"{here}ray get-auth-token --generate")
    head.run(f"{here}ray start --head --num-gpus=1 --include-dashboard=false --disable-usage-stats")
    said = head.run(f"{here}python search/run.py --data demo --address auto --out ~/one", code=2)
    assert f"on node {head.address}, torch" in said
    assert not (head.home / "one" / "run.json").exists()
