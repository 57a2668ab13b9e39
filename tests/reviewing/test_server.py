import os
import signal
import subprocess
import sys
import time
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

import tracemend
from tests.reviewing.served import REQUIREMENTS, client_for, served, stored
from tracemend.reviewing.server import listen, open_browser

ACCEPT = {"verdict": "accept", "pairs": [["REQ-2", "accounts.py"]]}


def test_only_the_page_of_this_run_may_read_or_decide(shop):
    port = shop.client.base_url.port
    assert shop.client.base_url.host == "127.0.0.1"
    for headers in (
        {"authorization": ""},
        {"authorization": "Bearer wrong"},
        {"authorization": "Bearer é".encode()},
        {"host": f"other.test:{port}"},
        {"host": f"localhost.other.test:{port}"},
        {"origin": "http://other.test"},
        {"origin": f"http://127.0.0.1:{port + 1}"},
        {"origin": "null"},
    ):
        for endpoint in ("decide", "queue", "project"):
            response = shop.client.post(f"/api/{endpoint}", json=ACCEPT, headers=headers)
            assert (response.status_code, list(response.json())) == (403, ["error"]), headers
    assert shop.client.get("/", headers={"host": "other.test"}).status_code == 403
    assert stored() == []

    tunnel = {"host": "localhost:9000", "origin": "http://localhost:9000"}
    assert shop.client.post("/api/decide", json=ACCEPT, headers=tunnel).status_code == 200


def test_the_page_holds_no_secret_and_may_load_nothing_else(shop):
    response = shop.client.get("/", headers={"authorization": ""})
    assert response.status_code == 200
    assert shop.address.partition("#")[2] not in response.text
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert "set-cookie" not in response.headers
    assert shop.client.get("/server.py").status_code == 404
    with served(**REQUIREMENTS) as other:
        assert other.address.partition("#")[2] != shop.address.partition("#")[2]


def test_a_malformed_request_gets_one_line_and_stores_nothing(shop):
    assert "verdict" in shop.refusal("decide", verdict="waive")
    assert "pairs" in shop.refusal("decide", pairs=[["REQ-2"]])
    assert "REQ-99" in shop.refusal("decide", pairs=[*ACCEPT["pairs"], ["REQ-99", "cart.py"]])
    assert "reason" in shop.refusal("waive", id="REQ-2", reason=" ")
    assert "relation" in shop.refusal("queue", relation=1)
    assert "least" in shop.refusal("above", least=float("nan"))
    assert "not among" in shop.refusal("card", id="\ud800")
    assert shop.client.post("/api/queue", content=b"[1").status_code == 400
    assert stored() == []


def test_a_port_that_cannot_be_used_is_named_before_anything_is_read():
    with listen(0) as taken, pytest.raises(tracemend.InputError, match=r"--port \d+ cannot"):
        tracemend.review(port=taken.getsockname()[1], by="dev-a", sources="absent")
    with pytest.raises(tracemend.InputError, match="--port must be"):
        tracemend.review(port=70000, by="dev-a")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_browser_is_not_given_the_secret_as_an_argument(monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    with open_browser("http://127.0.0.1:1/#the-secret"):
        while not opened:
            time.sleep(0.01)
        door = Path(url2pathname(urlsplit(opened[0]).path))
        assert "the-secret" not in opened[0]
        assert "#the-secret" in door.read_text()
        assert door.parent.stat().st_mode & 0o077 == 0
    assert not door.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_the_command_prints_its_address_and_keeps_what_it_acknowledged(ending):
    options = [f"--{name}={os.fspath(path)}" for name, path in REQUIREMENTS.items()]
    command = [sys.executable, "-m", "tracemend", "review", "--no-browser", "--by=dev-b", *options]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
        try:
            with client_for(process.stderr.readline().split()[-1]) as client:
                assert client.post("/api/decide", json=ACCEPT).status_code == 200
        finally:
            process.send_signal(getattr(signal, ending))
        out, errors = process.communicate()
    assert stored() == [("accept", "REQ-2", "accounts.py")]
    if ending == "SIGINT":
        assert "Traceback" not in errors, errors
        assert process.returncode == 0
        assert out.startswith("REQ-2 → accounts.py accepted by dev-b.")
