"""Who may ask, how much, and what a reply gives away."""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import openai
import pytest

from lmdecode.server import limits
from lmdecode.server.names import stem_and_suffix
from lmdecode.server.refusals import Discretion
from tests.server.conftest import form, until
from tests.server.test_openai_protocol import SCANS, hear
from tests.server.tones import RATE, wav

SPEECH = "/v1/audio/transcriptions"


def test_another_address_needs_a_token(cli, serve):
    refused = cli("serve", "--host", "0.0.0.0")
    assert refused.status == 2 and "add --token" in refused.err
    assert "--token is one word" in cli("serve", "--host", "0.0.0.0", "--token", "").err
    url = serve().url
    assert url.startswith("http://127.0.0.1:")
    assert "choose another --port" in cli("serve", "--port", url.rpartition(":")[2]).err


def test_every_request_carries_the_token(serve):
    server = serve(token="secret")
    assert hear(server.client("secret"), "yes").text == "yes"
    with pytest.raises(openai.AuthenticationError):
        hear(server.client("secreT"), "yes")
    for path in ("/", "/v1/models", "/static/viewing.js", "/nothing", "/?token=wrong", "/?token=%C3%A9"):
        assert server.ask(path).status == 401
    signed = server.ask("//elsewhere.example/?token=secret&q=a")
    assert (signed.status, signed.headers["Location"]) == (303, "/elsewhere.example/?q=a")
    cookie = signed.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "secret" not in cookie
    assert server.ask("/v1/models", headers={"Cookie": cookie.partition(";")[0]}).status == 200


@pytest.mark.parametrize("token", [None, "secret"])
def test_another_site_can_neither_read_nor_send(serve, token):
    server, key = serve(token=token), {"Authorization": "Bearer secret"}
    port = server.url.rpartition(":")[2]
    foreign = [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ]
    if token is None:
        names = (f"other.example:{port}", "localhost.other.example", "127.0.0.1.other.example")
        foreign += [{"Host": name, "Origin": f"http://{name}"} for name in names]
    for headers in foreign:
        assert server.ask("/v1/models", headers=headers | key).status == 403
        assert server.post(SPEECH, "a.wav", wav("a"), headers | key).status == 403
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert server.post(SPEECH, "a.wav", wav("a"), link | key).status == 403
    for headers in (link, {"Origin": server.url}, {"Host": f"localhost:{port}"}, {"Host": f"[::1]:{port}"}):
        reply = server.ask("/", headers=headers | key)
        assert reply.status == 200 and reply.headers["X-Frame-Options"] == "DENY"
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_an_upload_never_names_another_file(serve, print_model, tmp_path):
    (private := tmp_path / "private.wav").write_bytes(wav("private"))
    server = serve()
    for name, content in [
        ("list.tsv", f"path\n{private}\n"),
        ("wav.scp", f"a {private}\n"),
        ("list.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{private}\n#EXT-X-ENDLIST\n"),
        ("list.ffconcat", f"ffconcat version 1.0\nfile '{private}'\n"),
    ]:
        assert server.post(SPEECH, name, content.encode()).status == 400
    assert server.post(SPEECH, str(private), wav("mine")).json["text"] == "mine"
    assert private.read_bytes() == wav("private")
    assert (
        server.ask(SPEECH, f"file={private}", {"Content-Type": "application/x-www-form-urlencoded"}).status
        == 400
    )
    assert "is no image or PDF" in serve(model=print_model).post(SCANS, "page.xml", b"<alto/>").message


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("../../etc/Letter 3.JPG", ("Letter 3", ".jpg")),
        ("C:\\scans\\a.b.png", ("a.b", ".png")),
        ("..", ("file", "")),
        (".hidden.wav", ("hidden", ".wav")),
        ("nul.pdf", ("_nul", ".pdf")),
        ('a\x00\u202e<b>"\r\nc\ud800.png', ("a_b__ c", ".png")),
        ("é" * 300 + ".tif", ("é" * 90, ".tif")),
    ],
)
def test_a_name_is_text(given, safe):
    assert stem_and_suffix(given) == safe


def test_replies_hold_no_path_and_no_traceback(serve, network, monkeypatch):
    server = serve()
    refused = server.post(SPEECH, "my talk.mp3", b"")
    assert refused.message == "my talk.mp3: is empty, so it cannot be read as audio"
    with monkeypatch.context() as patch:
        patch.setattr(network, "emissions", lambda _: Path("/srv/models/gone").read_bytes())
        failed = server.post(SPEECH, "a.wav", wav("a"))
    assert (failed.status, failed.message) == (500, "the server failed at this; its log says why")
    assert server.post(SPEECH, "a.wav", wav("a")).json["text"] == "a"
    assert [server.ask(path).status for path in (SPEECH, "/v1/audio/translations")] == [405, 404]
    assert "nothing at" in server.ask("/v1/audio/translations").message


def test_only_the_name_of_a_path_is_told():
    discreet = Discretion([Path("/srv/City Archive/letters.collection"), Path("my models/a.arpa")])
    assert discreet("/srv/City Archive/letters.uploads/a b.png: is damaged") == "a b.png: is damaged"
    assert discreet("my models/a.arpa: no such file") == "a.arpa: no such file"
    assert discreet(f"see '{tempfile.gettempdir()}/x/y.wav' (C:\\Users\\ann\\z.wav)") == "see 'y.wav' (z.wav)"
    kept = "org/model is for book/0002, and/or https://example.org/a/b; 1 / 2"
    assert discreet(kept) == kept


def test_what_is_too_large_is_refused(serve, monkeypatch):
    server = serve()
    body, headers = form("a.wav", wav("a"))
    # No more than the headers is ever sent.
    assert server.ask(SPEECH, b"", headers | {"Content-Length": str(limits.UPLOAD_BYTES + 1)}).status == 413
    monkeypatch.setattr(limits, "KEYWORDS", 3)
    for fields in (
        {"keywords": ["a"] * 4},
        {"keywords": ["a"] * 60},
        {"keywords": ["a" * 201]},
        {"prompt": "a" * 10_001},
        {"prompt": "a" * 50_000},
    ):
        with pytest.raises(openai.APIStatusError) as raised:
            hear(server.client(), "a", **fields)
        assert raised.value.status_code == 413
    monkeypatch.setattr(limits, "UPLOAD_BYTES", len(body) - 1)
    assert server.ask(SPEECH, iter([body]), headers).status == 413  # in chunks, with no length
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.1)
    assert server.ask(SPEECH, body[:50], headers | {"Content-Length": "100"}).status == 408
    until(lambda: server.server.service.requests == 0)


def test_a_full_queue_refuses_at_once(serve, network, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS", 2)
    server = serve()
    network.may_go_on.clear()
    with ThreadPoolExecutor(2) as clients:
        waiting = [clients.submit(hear, server.client(), word) for word in ("one", "two")]
        until(lambda: server.server.service.requests == 2)
        with pytest.raises(openai.RateLimitError):
            hear(server.client(), "three")
        network.may_go_on.set()
        assert [reply.result().text for reply in waiting] == ["one", "two"]


@pytest.mark.parametrize("stream", ["true", "false"])
def test_a_client_that_leaves_cancels_its_work(serve, network, long_speech, stream):
    server, (body, headers) = serve(), form("a.wav", wav(long_speech), stream=stream)
    network.may_go_on.clear()
    with closing(server.connection()) as running, closing(server.connection()) as waiting:
        running.request("POST", SPEECH, body, headers)
        until(lambda: network.calls)
        waiting.request("POST", SPEECH, body, headers)
        until(lambda: server.server.service.requests == 2)
    until(lambda: server.server.service.requests == 0)
    heard = []
    emissions = network.emissions
    network.emissions = lambda signals: heard.extend(map(len, signals)) or emissions(signals)
    network.may_go_on.set()
    assert hear(server.client(), "next").text == "next"
    assert sum(heard) < len(long_speech) * 0.6


@pytest.mark.parametrize("silent", [False, True])
def test_a_long_recording_holds_up_no_short_one_and_stopping_answers_both(
    serve, network, long_speech, speech, silent
):
    server, order = serve(), []
    if silent:
        long_speech = np.concatenate([speech, np.zeros(200 * RATE), speech])
    network.may_go_on.clear()

    def ask(name, sound):
        assert hear(server.client(), sound, response_format="srt")
        order.append(name)

    threads = [threading.Thread(target=ask, args=job) for job in (("long", long_speech), ("short", "a"))]
    threads[0].start()
    until(lambda: network.calls)
    threads[1].start()
    until(lambda: server.server.service.worker._thread._work_queue.qsize())
    server.server.stop()
    network.may_go_on.set()
    for thread in threads:
        thread.join(120)
    assert order == ["short", "long"]
