"""A local search binds and connects to loopback alone.

Three witnesses watch one search: the sockets of its processes, a proxy that records any web
request, and, where it is installed, strace, which misses no call however brief. Where the system
allows, all of it happens in a network namespace that has another address and no way out.
"""

import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import psutil
import pytest

from tests.support import ROOT, SEARCH, run, serving

NAMESPACE = [
    *("unshare", "--map-root-user", "--net", "sh", "-c"),
    "ip link set lo up && ip address add 192.0.2.1/32 dev lo"
    ' && ip route add default dev lo && "$@"',
    "sh",
]
STRACE = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmmsg"]


def works(prefix):
    command = [*prefix, "true"]
    return shutil.which(prefix[0]) and not subprocess.run(command, capture_output=True).returncode


def is_loopback(address):
    return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


def watch(command):
    requests, addresses = [], set()

    class Proxy(BaseHTTPRequestHandler):
        def parse_request(self):
            requests.append(self.raw_requestline.decode())
            return False

    with serving(Proxy) as url:
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), url)
        environment = os.environ | proxies | {"no_proxy": "", "NO_PROXY": ""}
        search = psutil.Popen(command, env=environment, stdout=sys.stderr)
        while search.poll() is None:
            with suppress(psutil.Error):
                for process in [search, *search.children(recursive=True)]:
                    for socket in process.net_connections():
                        addresses.update(end.ip for end in (socket.laddr, socket.raddr) if end)
            time.sleep(0.2)
    print(json.dumps({"requests": requests, "addresses": sorted(addresses)}))
    return search.returncode


@pytest.fixture(scope="module")
def watched(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    search = [*SEARCH, "--base", "tiny", "--data", corpus.folder, "--trials", 2, "--epochs", 0.3]
    # The user's shell may be set up for a cluster.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
    result = run(
        [*(NAMESPACE if works(NAMESPACE) else []), sys.executable, "-m", __name__],
        *([*STRACE, "-o", folder / "trace"] if works(STRACE) else []),
        *[*search, "--out", folder / "run"],
        cwd=ROOT,
        env=environment | {"RAY_ADDRESS": "127.0.0.1:1"},
    )
    return json.loads(result.stdout), folder / "trace"


def test_every_socket_is_on_loopback_and_nothing_is_requested(watched):
    seen, _ = watched
    assert seen["addresses"]
    assert all(map(is_loopback, seen["addresses"])), seen
    assert seen["requests"] == []


def test_no_system_call_names_another_address(watched):
    _, trace = watched
    if not trace.exists():
        pytest.skip("strace is not available")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses
    assert all(map(is_loopback, addresses)), addresses


HOMES = """
from pathlib import Path
from search.execution.compute.local_ray import local_ray
import ray
from qa_models.files.storage import cache_folder
from search.execution.workspace import claim

with local_ray(1, 0):
    in_worker = ray.get(ray.remote(lambda: claim(1) or (Path.home(), cache_folder())).remote())
    print(*in_worker, Path.home(), cache_folder(), sep="\\n")
"""


def test_the_driver_and_the_workers_have_the_users_home_and_ray_leaves_nothing_there(tmp_path):
    usual = {k: v for k, v in os.environ.items() if "CACHE" not in k} | {"HOME": str(tmp_path)}
    printed = run([sys.executable, "-c", HOMES], env=usual, cwd=ROOT).stdout.splitlines()
    assert printed[0] == printed[2] == str(tmp_path)
    assert printed[1] == printed[3]
    assert printed[1].startswith(str(tmp_path))
    assert not list(tmp_path.iterdir())


if __name__ == "__main__":
    sys.exit(watch(sys.argv[1:]))
