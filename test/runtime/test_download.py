import huggingface_hub
import pytest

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
