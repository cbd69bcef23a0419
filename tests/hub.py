"""A Hugging Face hub on loopback, which serves folders as the commits of one model."""

import hashlib
import json
import os
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlparse

from tests.support import serving

NAME = "maker/encoder"


def commit_of(folder):
    return hashlib.sha1(str(folder).encode()).hexdigest()


@contextmanager
def hub(history, home):
    """The last of the `history` is `main`. It gives an environment, and the paths asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def do_HEAD(self):
            asked.append(path := urlparse(self.path).path)
            commits = {commit_of(folder): folder for folder in history} | {"main": history[-1]}
            known = path.removeprefix("/api/models").startswith(f"/{NAME}")
            action, revision, *file = (path.partition(NAME)[2] or "/revision/main").split("/")[1:]
            if not known or revision not in commits:
                return self.reply(
                    404, b"{}", {"X-Error-Code": "RevisionNotFound" if known else "RepoNotFound"}
                )
            folder = commits[revision]
            files = {path.name: path.read_bytes() for path in folder.iterdir()}
            tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
            if action == "resolve":
                headers = {"X-Repo-Commit": commit_of(folder), "ETag": f'"{tags[file[0]]}"'}
                return self.reply(200, files[file[0]], headers)
            tree = [
                {"type": "file", "path": n, "size": len(c), "oid": tags[n]}
                for n, c in files.items()
            ]
            about = {
                "id": NAME,
                "sha": commit_of(folder),
                "siblings": [{"rfilename": n} for n in files],
            }
            return self.reply(200, json.dumps(tree if action == "tree" else about).encode(), {})

        def reply(self, code, body, headers):
            self.send_response(code)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            return body

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        patient = {"HF_HUB_ETAG_TIMEOUT": str(2**31)}  # longer than a socket can wait
        yield away_from(home) | {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0"} | patient, asked


def away_from(home):
    """An environment with caches of its own, and no hub."""
    caches = {"HF_HOME": str(home / "hf"), "SPANSEARCH_CACHE": str(home / "ours")}
    return os.environ | caches | {"NO_PROXY": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
