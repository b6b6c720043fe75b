import logging

import pytest
import torch

from urnet_ros.runtime.convert import to_openvino


class Tiny(torch.nn.Module):
    def __init__(self, backbone):
        super().__init__()
        self.backbone = backbone

    def forward(self, rgb, depth):
        return self.backbone(rgb.float().permute(0, 3, 1, 2))[0], depth + 1


def test_tracing_dinov2_logs_nothing(caplog, monkeypatch):
    pytest.importorskip("openvino")
    transformers = pytest.importorskip("transformers")
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    config = transformers.Dinov2Config(hidden_size=12, num_hidden_layers=1, image_size=28)
    to_openvino(Tiny(transformers.Dinov2Model(config)).eval(), (1, 28, 28))
    assert caplog.messages == []
