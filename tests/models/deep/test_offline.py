"""With `offline`, no verb asks for an encoder."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shutil import copytree
from threading import Thread

import pytest
from huggingface_hub import constants

import tracemend
from tests.synthetic import history
from tracemend import InputError, Representation

ABSENT = Representation(encoder="nobody/nothing")


@pytest.fixture
def requests(monkeypatch, tmp_path):
    """The paths asked of a local stand-in for Hugging Face, which has no models."""
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield asked
        server.shutdown()


@pytest.mark.parametrize("model", ["tbert", "sentence-encoder"])
@pytest.mark.parametrize("verb", ["link", "evaluate"])
def test_only_without_it_is_the_hub_asked(verb, model, requests):
    options = {"model": model, "representation": ABSENT, **history(8, 4).inputs()}
    with pytest.raises(InputError, match="run once without --offline"):
        getattr(tracemend, verb)(offline=True, **options)
    assert not requests
    with pytest.raises(InputError, match="could not be downloaded"):
        getattr(tracemend, verb)(**options)
    assert requests


def test_the_config_can_set_it_and_an_earlier_download_serves(requests, encoder, tiny):
    kept, revision = Path(constants.HF_HUB_CACHE, "models--somebody--tiny"), "0" * 40
    copytree(encoder, kept / "snapshots" / revision)
    (kept / "refs").mkdir()
    (kept / "refs" / "main").write_text(revision)
    Path("tracemend.toml").write_text("offline = true")
    options = tiny(encoder="somebody/tiny")
    tracemend.train(model="tbert", representation=options, out="m", **history(8, 4).inputs())
    assert Path("m").exists()
    assert not requests
