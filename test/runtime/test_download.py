import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

from urnet_ros.backbones import BACKBONES
from urnet_ros.runtime.download import download


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    return lambda: monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


def test_the_default_model_brings_its_guides_backbone_and_then_needs_no_network(offline):
    files = download("urnet-t")
    assert "dinov2-small" in str(files[0]) and files[0].stat().st_size > 80e6
    offline()
    assert download("urnet-t") == files


def test_a_model_with_no_guide_needs_nothing(model, offline):
    offline()
    assert download(model) == []


def test_without_a_network_or_a_copy_the_error_says_what_to_do(offline, monkeypatch):
    offline()
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(OSError, match="Run `urnet download` where there is a network"):
        download("urnet-t")


class Hub(BaseHTTPRequestHandler):
    """Serves one file at every path, on a new connection each time."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", BACKBONES["dinov2-s"].revision)
        self.send_header("ETag", "1")
        self.send_header("Content-Length", "7")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"weights")


def test_a_backbone_downloads_with_a_timeout_of_years(tmp_path):
    code = "from urnet_ros.backbones import *; backbone_file(BACKBONES['dinov2-s'])"
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
        }
        result = subprocess.run([sys.executable, "-c", code], env=os.environ | settings)
        hub.shutdown()
    assert result.returncode == 0
    assert [file.read_bytes() for file in tmp_path.rglob("model.safetensors")] == [b"weights"]
