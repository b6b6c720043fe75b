import itertools
import subprocess
import sys

import torch

from urnet_ros.training.loading.file_samples import shuffled_indices

ABANDONS_A_LOADER = """
import itertools, pathlib, sys, torch
from urnet_ros.data.layouts import open_dataset
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.runtime.model_info import Normalisation
from urnet_ros.training.loading.file_samples import FileSamples
dataset = open_dataset(pathlib.Path(sys.argv[1]), "train")
files = FileSamples(dataset, (32, 48), Normalise(Normalisation()), torch.device("cpu"))
batches = files.batches(itertools.repeat(torch.arange(4)))
next(batches)
"""


def test_an_abandoned_endless_iterator_lets_the_process_exit(rooms):
    command = [sys.executable, "-c", ABANDONS_A_LOADER, rooms]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "Traceback" not in result.stderr


def test_an_epoch_has_each_sample_once_and_can_start_at_any_step():
    whole = torch.cat(list(itertools.islice(shuffled_indices(10, 4, 0, 0, slice(None)), 5)))
    assert sorted(whole[:10].tolist()) == sorted(whole[10:].tolist()) == list(range(10))
    assert torch.equal(next(shuffled_indices(10, 4, 0, 2, slice(2, 4))), whole[10:12])
