"""Reading from a bucket while another process writes, against an imitation on loopback."""

import hashlib
from http.server import BaseHTTPRequestHandler
from itertools import chain, count, repeat

import pytest

from search.storage.store import StorageError, Store
from tests.support import serving


@pytest.fixture
def read_among(monkeypatch):
    """Reads a file of which each request meets the next of these versions."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")

    def read(versions):
        class Bucket(BaseHTTPRequestHandler):
            def do_HEAD(self):
                self.answer(200, next(versions))

            def do_GET(self):
                last = int(self.headers["Range"].partition("-")[2])
                self.wfile.write(self.answer(206, next(versions), last + 1))

            def answer(self, status, content, most=None):
                self.send_response(status)
                self.send_header("ETag", f'"{hashlib.md5(content).hexdigest()}"')
                self.send_header("Content-Length", str(len(part := content[:most])))
                if most:
                    self.send_header("Content-Range", f"bytes 0-{len(part) - 1}/{len(content)}")
                self.end_headers()
                return part

            def log_message(self, *_):
                pass

        with serving(Bucket) as url:
            return Store(
                bucket="s3://bucket", prefix="/run", endpoint=url, region="us-east-1"
            ).read("a")

    return read


@pytest.mark.parametrize("new", [b"a longer version", b"new", b"n"])
def test_a_file_that_is_replaced_as_it_is_read_comes_whole(read_among, new):
    assert read_among(chain([b"old"], repeat(new))) == new


def test_one_that_never_rests_is_an_error(read_among):
    with pytest.raises(StorageError, match="keeps changing"):
        read_among(b"a" * size for size in count(1))
