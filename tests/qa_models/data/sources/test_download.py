import hashlib
import io
import sys
import zipfile
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

import pytest

from qa_models.data.sources import download
from qa_models.data.sources.download import Remote, fetch
from qa_models.data.sources.opening import open_corpus
from qa_models.errors import InputError
from tests.support import serving


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("vectors.txt"), content)
    return buffer.getvalue()


BODY = zipped("the 1 2\n" * 1000)
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(monkeypatch):
    class Site(BaseHTTPRequestHandler):
        """`mishaps` befall the next requests: a status, or the most bytes that get through."""

        pages, mishaps, offsets, ranges = {}, [], [], True

        def do_GET(self):
            mishap = self.mishaps.pop(0) if self.mishaps else None
            if self.path[1:] not in self.pages or isinstance(mishap, HTTPStatus):
                return self.send_error(mishap or 404)
            body, length = self.pages[self.path[1:]]
            offset = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.ranges
            self.offsets.append(offset)
            if length and offset >= length:
                return self.send_error(416)
            self.send_response(206 if offset else 200)
            if length:
                self.send_header("Content-Length", str(length - offset))
            self.end_headers()
            return self.wfile.write(body[offset:][:mishap])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "WAITS", (0, 0))
    monkeypatch.setattr(download, "_CHUNK", 100)
    with serving(Site) as Site.url:
        yield Site


@pytest.fixture
def site(server):
    return server.url, server.pages


@pytest.fixture
def remote(server):
    server.pages["v.zip"] = BODY, len(BODY)
    return Remote(f"{server.url}/v.zip", SHA256)


def test_a_download_outlasts_any_number_of_drops_and_fetches_no_byte_twice(
    server, remote, tmp_path
):
    server.mishaps += [1000, HTTPStatus.SERVICE_UNAVAILABLE, 1000, 0, 1000, 1000]
    assert fetch(remote, tmp_path).read_bytes() == BODY
    assert server.offsets == [0, 1000, 2000, 2000, 3000, 4000]


@pytest.mark.parametrize("ranges", [True, False])
def test_the_next_call_goes_on_from_a_failed_one(server, remote, tmp_path, ranges):
    server.ranges = ranges
    server.mishaps += [3000, *2 * [HTTPStatus.TOO_MANY_REQUESTS]]
    with pytest.raises(InputError, match="HTTP 429 Too Many Requests"):
        fetch(remote, tmp_path)
    assert fetch(remote, tmp_path).read_bytes() == BODY
    assert server.offsets == [0, 3000 * ranges]


@pytest.mark.parametrize("left", [BODY, b"x" * 50, BODY + b"x"], ids=["whole", "stale", "longer"])
def test_whatever_an_earlier_call_left_the_file_comes_out_right(remote, tmp_path, left):
    (tmp_path / ".v.zip.partial").write_bytes(left)
    assert fetch(remote, tmp_path).read_bytes() == BODY


def test_a_refusal_is_not_tried_again(server, remote, tmp_path):
    server.mishaps.append(HTTPStatus.FORBIDDEN)
    with pytest.raises(InputError, match="HTTP 403 Forbidden"):
        fetch(remote, tmp_path)


@pytest.mark.parametrize("sha256", [SHA256, None])
@pytest.mark.parametrize(
    "broken",
    [(BODY[:4000], len(BODY)), (BODY[:4000], None), (BODY.replace(b"1 2", b"2 2", 1), len(BODY))],
    ids=["dropped", "dropped without a length", "corrupted"],
)
def test_a_broken_transfer_never_passes_for_a_whole_one(site, tmp_path, sha256, broken):
    url, pages = site
    remote = Remote(f"{url}/v.zip", sha256)
    pages["v.zip"] = broken
    with pytest.raises(InputError, match="could not download"):
        fetch(remote, tmp_path)
    assert not (tmp_path / "v.zip").exists()

    pages["v.zip"] = (BODY, len(BODY))
    assert fetch(remote, tmp_path).read_bytes() == BODY
    pages.clear()
    assert fetch(remote, tmp_path).read_bytes() == BODY


@pytest.mark.parametrize("sha256", [SHA256, None])
def test_a_download_that_is_damaged_later_is_fetched_again(site, tmp_path, sha256):
    url, pages = site
    remote, pages["v.zip"] = Remote(f"{url}/v.zip", sha256), (BODY, len(BODY))
    for damaged in (BODY[:4000], BODY.replace(b"1 2", b"2 2", 1)):
        fetch(remote, tmp_path).write_bytes(damaged)
        assert fetch(remote, tmp_path).read_bytes() == BODY


def test_a_terminal_sees_progress(site, tmp_path, capsys, monkeypatch):
    url, pages = site
    pages["v.zip"] = (BODY, len(BODY))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    fetch(Remote(f"{url}/v.zip", SHA256), tmp_path)
    assert "100%" in capsys.readouterr().err


def test_the_default_data_is_downloaded_or_the_error_names_the_ways_out(
    site, files, corpus, monkeypatch, tmp_path
):
    url, pages = site
    squad = {path.name: path.read_bytes() for path in (files.train[0], files.dev[0], files.test[0])}
    remotes = [Remote(f"{url}/{n}", hashlib.sha256(body).hexdigest()) for n, body in squad.items()]
    monkeypatch.setattr(download, "SQUAD", remotes)
    monkeypatch.setattr(download, "GLOVE", Remote(f"{url}/glove.zip", None))
    monkeypatch.setenv("SPANSEARCH_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"--data DIR.*--data demo"):
        open_corpus(None, None)

    for name, body in {**squad, "glove.zip": zipped(files.vectors.read_bytes())}.items():
        pages[name] = (body, len(body))
    assert open_corpus(None, None).manifest.fingerprint == corpus.manifest.fingerprint
