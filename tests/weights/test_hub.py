"""The hub's real client, against a small server that answers as the hub does."""

import errno
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants, file_download

from rel import UserError, load_parser
from rel.weights.hub import CHECKSUMS, REVISIONS, check_pinned, find_file, optional_file

COMMIT = REVISIONS["FacebookAI/roberta-base"]


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        status, code = self.server.answers.get(self.path.split("/")[-1], (404, "EntryNotFound"))
        self.send_response(status)
        headers = {"X-Error-Code": code, "X-Repo-Commit": COMMIT, "ETag": "a", "Content-Length": 2}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.answers = [], {"second": (200, "")}
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_what_is_fetched_or_found_absent_needs_no_connection_again(hub):
    for _ in range(2):
        hub.asked.clear()
        assert find_file("minilm", "first", "second").read_text() == "{}"
        assert optional_file("minilm", "third") is None
    assert not hub.asked
    with pytest.raises(UserError, match="the hub has no first or third"):
        find_file("minilm", "first", "third")


@pytest.mark.parametrize("plm", ["roberta-base", "FacebookAI/roberta-base"])
def test_roberta_base_is_fetched_at_its_revision(hub, plm):
    find_file(plm, "second")
    assert set(hub.asked) == {f"/FacebookAI/roberta-base/resolve/{COMMIT}/second"}


def test_a_changed_file_is_refused_until_the_advice_is_followed(hub, monkeypatch):
    short = hashlib.sha256(b"{}").hexdigest()  # the checksum of less than a block
    monkeypatch.setitem(CHECKSUMS, "FacebookAI/roberta-base", {"second": short})
    blob = find_file("roberta-base", "second").resolve()
    blob.write_text("[]")
    with pytest.raises(UserError, match=f"delete {blob} to download it again"):
        check_pinned("roberta-base")
    blob.unlink()
    check_pinned("roberta-base")
    assert blob.read_text() == "{}"


@pytest.mark.parametrize("parser", ["lal", "hpsg"])
def test_the_shipped_parsers_refuse_another_roberta_base(hub, parser):
    hub.answers["config.json"] = (200, "")
    with pytest.raises(UserError, match=r"roberta-base: .* not the published one"):
        load_parser(parser, device="cpu")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, "GatedRepo"), "is gated; accept its terms"),
        ((401, "RepoNotFound"), "does not exist, or is private"),
        ((404, "RevisionNotFound"), f"lacks the revision {COMMIT}"),
        ((403, ""), r"refused access \(HTTP 403\)"),
        ((418, ""), "answered HTTP 418"),
    ],
)
def test_a_refusal_is_named_and_not_taken_for_a_missing_file(hub, answer, cause):
    hub.answers["first"] = answer
    with pytest.raises(UserError, match=f"cannot download first: .*{cause}") as refusal:
        optional_file("roberta-base", "first", "second")
    assert " --" not in str(refusal.value)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), r"cannot be written \(No space left"),
        (ConnectionResetError(errno.ECONNRESET, "reset"), "transfer .* failed .*ConnectionReset"),
    ],
)
def test_a_failure_halfway_is_named(hub, monkeypatch, error, cause):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(file_download, "http_get", fail)
    with pytest.raises(UserError, match=cause):
        find_file("minilm", "second")


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="HF_HUB_OFFLINE is set"):
        find_file("minilm", "second")
