import numpy as np
import torch
from torch.nn import functional as F

from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.training.teach.patches import Patches
from urnet_ros.training.teach.probe import MarkedPatches, Probe

THING, REST = torch.eye(16)[:2]


def room(seed):
    """The left half of each room shows the same thing."""
    random = torch.Generator().manual_seed(seed)
    is_thing = (torch.arange(64) % 8 < 4)[:, None]
    look = F.normalize(torch.randn(1, 16, generator=random)) / 2
    features = F.normalize(torch.where(is_thing, THING, REST) + look)
    return Patches((8, 8), features.repeat(1, 2), features)


def marked(seed, id_, columns):
    labels = np.full((8, 8), UNLABELLED, np.uint8)
    labels[:, columns] = id_
    return MarkedPatches(room(seed), labels)


def test_frames_marked_for_other_classes_do_not_weaken_a_class():
    own = [marked(seed, 1, slice(4)) for seed in range(3)]
    others = [marked(seed, 2, slice(4, 8)) for seed in range(3, 40)]
    alone, among_others = (Probe(examples, 1)(room(5)) for examples in (own, own + others))
    assert (alone.view(8, 8)[:, :4] > 0.5).all() and (alone.view(8, 8)[:, 4:] < 0.5).all()
    torch.testing.assert_close(among_others, alone)
