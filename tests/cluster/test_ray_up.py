"""The real `ray up`, with a bucket. The tests share one cluster and run in order."""

import json
import shutil
from contextlib import suppress
from types import SimpleNamespace

import pytest
from tensorboardX.proto.event_pb2 import Event

from ensemble.predictor import Predictor
from qa_models.data.corpus import Corpus
from qa_models.errors import InputError
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.progress import STATE
from qa_models.training.trial import Trial
from search.runs.folder import RunFolder
from search.runs.records import TrialRecord
from tests.cluster.machines import ADDRESSES, ENVIRONMENT, Network, check_out, eventually
from tests.support import example, read_rows

CPU_NODE, GPU_NODE = '{"CPU": 2}', '{"CPU": 2, "GPU": 1}'
ON_WORKERS = {f"{ADDRESSES[name]} GPU 0" for name in ("worker1", "worker2")}
SEARCH = "qa-search --data demo --base tiny --set batch_size=32 --address auto"
STORED = f"{SEARCH} --storage s3://results/mine --cpus-per-trial 1"
FETCH = (
    "from pathlib import Path; from search.storage.store import Store; "
    "from search.storage.synced_folder import SyncedFolder; "
    "s = Store.at('s3://results/mine', '{0}'); SyncedFolder(Path('{0}'), s).pull(s.names())"
)
WITH_OWN_LAYER = """
import spansearch
run = spansearch.search(
    "demo", base="tiny", space={"vary": {"contextual_encoder": ["mine:GRU"]}}, code="mine.py",
    epochs=0.1, address="auto", storage="s3://results/mine", out="own", cpus_per_trial=1,
)
assert list(run.trials.status) == ["completed"]
print(run.ensemble().answer("Who?", "Ada did."))
"""


def ray(words):
    verb, _, rest = words.partition(" ")
    return f"cd spansearch; ray {verb} cluster-local.yaml {rest}"


def start_bucket(store):
    keys = {"accessKey": "test", "secretKey": ENVIRONMENT["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin"]}
    (store.home / "s3.json").write_text(json.dumps({"identities": [identity]}))
    store.start(
        f"weed server -dir=. -ip={store.address} -master.telemetry=false -volume.max=40 "
        "-master.volumeSizeLimitMB=200 -s3 -s3.config=s3.json",
        "weed.log",
    )
    create = "python -c \"import boto3; boto3.client('s3').create_bucket(Bucket='results')\""
    eventually(lambda: store.start(create, "bucket.log").wait() == 0)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    network = Network(tmp_path_factory.mktemp("machines"))
    try:
        start_bucket(network.store)
        laptop, head = network.machine("laptop"), network.node("head", CPU_NODE)
        workers = [network.node(name, GPU_NODE) for name in ("worker1", "worker2")]
        check_out(laptop)
        network.let_in(head)
        laptop.run(ray("up --yes"))
        yield SimpleNamespace(network=network, laptop=laptop, head=head, workers=workers)
    finally:
        network.close()
    assert not [link for machine in network.all for link in machine.remains()]


def records(cluster):
    """The driver's own, which are the first to show what happens."""
    with suppress(InputError, FileNotFoundError):  # the search has just ended
        paths = sorted(cluster.head.disk.glob("tmp/qa-run-*/*/trials/*/trial.json"))
        return list(map(TrialRecord.read, paths))
    return []


def from_bucket(cluster, name):
    shutil.rmtree(cluster.laptop.home / "spansearch" / name, ignore_errors=True)
    cluster.laptop.run(f'cd spansearch; python -c "{FETCH.format(name)}"')
    return RunFolder(cluster.laptop.home / "spansearch" / name)


def refused(cluster, command):
    return cluster.laptop.run(ray(f"exec '{command}; test $? = 2'"))


def assert_went_on(run, before, folder):
    """From where it was, and to the weights of a training that nothing broke."""
    record = run.trials[before.number]
    logs = run.trial_folder(record.number).glob("tensorboard/*")
    first, *later = sorted(map(first_step_in, logs))
    earlier = before.progress.evaluations
    assert min(later) > earlier[0].questions >= first  # each stretch has a log, and none began anew
    assert max(later) > earlier[-1].questions
    marks = [evaluation.questions for evaluation in record.progress.evaluations]
    trial = Trial(record.config, Corpus(run.folder / "corpus"), folder, dict.fromkeys(marks))
    while trial.trainer.seen < marks[-1]:
        trial.advance(seconds=5)
    trial.close()
    assert trial.progress.evaluations == record.progress.evaluations


def first_step_in(log):
    """Each record of an event file is a length, a checksum and an event. The first is a header."""
    raw = log.read_bytes()
    second = raw[16 + int.from_bytes(raw[:8], "little") :]
    return Event.FromString(second[12 : 12 + int.from_bytes(second[:8], "little")]).step


def test_nothing_gets_out_and_nobody_gets_in_without_the_token(cluster):
    assert "default" not in cluster.head.run("ip route")
    assert ":8265" not in cluster.head.run("ss -ltn")
    status = f"RAY_AUTH_MODE=token ray status --address {ADDRESSES['head']}:6379"
    cluster.laptop.run(status)
    assert "token" in cluster.laptop.run(f"RAY_AUTH_TOKEN=wrong {status}", code=1).lower()


def test_a_search_without_shared_storage_is_refused(cluster):
    assert "several nodes; give --storage" in refused(cluster, SEARCH)
    assert not (cluster.head.home / "runs").exists()


def test_a_search_waits_for_gpus_and_outlives_the_laptop_and_a_worker(cluster, tmp_path):
    laptop, command = cluster.laptop, f"{STORED} --epochs 8 --trials 6 --keep 3 --out runs/first"
    command += " --gpus-per-trial 1"
    laptop.start(ray(f"exec '{command}'"), "search.log")
    eventually(lambda: "Waiting for 2 workers" in (laptop.disk / "search.log").read_text())
    assert not records(cluster)  # though the head has cores to spare
    assert "in use by another" in refused(cluster, command)
    laptop.run("pkill -KILL -x ssh")  # its own PID namespace holds no other
    for worker in cluster.workers:
        cluster.network.let_in(worker)

    def under_way():
        """Past its last rung."""
        return next(
            (r for r in records(cluster) if r.status == "running" and 1.4 < r.epochs < 5), None
        )

    before = eventually(under_way)
    (victim,) = (w for w in cluster.workers if before.places[-1].startswith(w.address))
    victim.kill()
    cluster.workers.remove(victim)
    cluster.lost = victim
    eventually(lambda: not records(cluster))

    run = from_bucket(cluster, "first")
    statuses = [record.status for record in run.trials.values()]
    assert (len(statuses), set(statuses) - {"stopped"}) == (6, {"completed", "paused"})
    moved = run.trials[before.number]
    assert set(moved.places) == ON_WORKERS
    assert_went_on(run, before, tmp_path)
    assert len(list(run.folder.rglob(STATE))) == statuses.count("paused")
    assert "Leaderboard" in (run.folder / "report.html").read_text(encoding="utf-8")
    cache = cluster.workers[0].home / ".cache" / "spansearch"
    assert [path.parts[-3] for path in cache.rglob("corpus.json")] == ["fetched"]


def test_the_submission_is_built_from_the_bucket(cluster):
    printed = cluster.laptop.run(ray("exec 'qa-ensemble s3://results/mine/first'"))
    assert "s3://results/mine/first/ensemble/test_submission.csv" in printed
    run = from_bucket(cluster, "first")
    rows = read_rows(run.folder / "ensemble" / "test_submission.csv")
    assert [row["Id"] for row in rows] == sorted(Corpus(run.folder / "corpus").texts("test").ids)
    assert any(row["Predicted"] for row in rows)
    assert Predictor(run.folder).answer("Who?", "").text == ""
    assert "Members and weights" in (run.folder / "report.html").read_text(encoding="utf-8")

    member = next(run.folder.glob(f"trials/*/{CHECKPOINT}")).parent.name
    again = ray(f"exec 'qa-ensemble s3://results/mine/first --members {member}'")
    assert "kept in s3://results/mine/first/ensemble-1" in cluster.laptop.run(again)


def test_python_on_the_head_trains_a_layer_that_no_worker_has_a_file_of(cluster):
    (home := cluster.head.home / "mine").mkdir()
    (home / "mine.py").write_text(example("docs/layers.md"))
    (home / "go.py").write_text(WITH_OWN_LAYER)
    assert "Answer(text=" in cluster.laptop.run(ray("exec 'cd mine; python go.py'"))
    (record,) = from_bucket(cluster, "own").trials.values()
    assert (record.status, record.config.contextual_encoder) == ("completed", "mine:GRU")
    assert set(record.places) <= ON_WORKERS


def test_storage_that_cannot_serve_is_refused_before_any_training(cluster):
    (cluster.head.home / "private").mkdir()
    said = refused(cluster, f"{SEARCH} --storage private --out x")
    assert f"node {cluster.workers[0].address} does not see the head's files" in said
    assert not [path for path in (cluster.head.home / "private").rglob("*") if path.is_file()]
    assert "no bucket s3://absent" in refused(cluster, f"{SEARCH} --storage s3://absent")


def test_trials_share_gpus_use_a_new_worker_and_resume_after_a_lost_head(cluster, tmp_path):
    def search():
        (cluster.head.home / "seeds.yaml").write_text("compare: [tiny]")
        options = "--space seeds.yaml --seeds 100 --epochs 7 --out second"
        command = f"{STORED.replace('--base tiny', '')} {options} & echo $! > pid; wait $!"
        cluster.laptop.run(ray(f"exec --tmux '{command}; echo $? > code'"))

    def places():
        return [r.places[-1] for r in records(cluster) if r.status == "running" and r.places]

    search()
    (survivor,) = cluster.workers
    eventually(lambda: places() == [f"{survivor.address} GPU 0"] * 2)
    fresh = cluster.network.reboot(cluster.lost)
    cluster.network.let_in(fresh)
    cluster.workers.append(fresh)
    eventually(lambda: sorted(places()) == sorted([*ON_WORKERS] * 2))

    def stored_in_part():
        found = from_bucket(cluster, "second").trials.values()
        return [r for r in found if r.status == "running" and 1 <= r.epochs < 3]

    before = eventually(stored_in_part)[0]
    cluster.head.kill()
    cluster.head = cluster.network.node("head", CPU_NODE)
    cluster.network.let_in(cluster.head)
    cluster.laptop.run(ray("down --yes"))
    cluster.laptop.run(ray("up --yes"))
    search()
    eventually(lambda: any(r.finished for r in records(cluster) if r.number == before.number))
    cluster.head.run("kill -TERM $(cat pid)")
    code = cluster.head.home / "code"
    assert eventually(lambda: code.exists() and code.read_text()) == "130\n"

    run = from_bucket(cluster, "second")
    assert {record.status for record in run.trials.values()} <= {"completed", "interrupted"}
    assert_went_on(run, before, tmp_path)


def test_workers_without_a_hub_fine_tune_an_encoder_that_only_the_head_has(cluster, encoders):
    eventually(lambda: "/2.0 GPU" in cluster.laptop.run(ray("exec 'ray status'")))
    shutil.copytree(encoders(), cluster.head.home / "encoder")
    (cluster.head.home / "rates.yaml").write_text("vary: {rate_scale: [1, 2, 3, 4]}")
    options = "--from encoder --space rates.yaml --epochs 0.3 --out tuned"
    said = cluster.laptop.run(ray(f"exec '{STORED.replace('--base tiny', '')} {options}'"))
    assert "4 at a time, each on 1 core and 0.5 GPU" in said
    shutil.rmtree(cluster.head.home / "encoder")
    cluster.laptop.run(ray("exec 'qa-ensemble s3://results/mine/tuned'"))

    run = from_bucket(cluster, "tuned")
    assert [record.finished for record in run.trials.values()] == [True] * 4
    assert {place for record in run.trials.values() for place in record.places} == ON_WORKERS
    for worker in cluster.workers:
        assert len(list(worker.home.glob(".cache/spansearch/fetched/starts/*"))) == 1
    assert Predictor(run.folder).answer("Who?", "").text == ""


def test_ray_down_stops_every_node(cluster):
    cluster.laptop.run(ray("down --yes"))
    for node in (cluster.head, *cluster.workers):
        eventually(lambda node=node: "raylet" not in node.run("ps -e"))
