import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from urnet_ros import Segmenter
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime import weights
from urnet_ros.training.initialisation import class_weights, init_model
from urnet_ros.training.loop import CHECKPOINT, LATEST, MODEL, train
from urnet_ros.utils import parallel

# Runs the command line, and is killed halfway through writing its second checkpoint.
KILLED_WHILE_SAVING = """
import os, signal, torch
from urnet_ros.cli.main import main
save = torch.save
def die(checkpoint, file):
    save(checkpoint, file)
    if checkpoint["step"] == 2:
        file.truncate(1000)
        os.kill(os.getpid(), signal.SIGKILL)
torch.save = die
main()
"""


def run(start, recipe, rooms, output):
    path = output.with_suffix(".yaml")
    path.write_text(recipe.model_dump_json())
    command = [sys.executable, *start, "train", path, "--data", rooms, "-o", output]
    alone = {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.run(command, env=os.environ | alone, timeout=600).returncode


def weight_change(folder, start):
    """How far each hidden matrix and each norm's statistics have moved, as one vector."""
    state = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)["net"]
    keys = [key for key in state if key.endswith(("expand.weight", "running_var"))]
    return torch.cat([(state[key] - start[key]).flatten() for key in keys])


def initial_weights(recipe, dataset):
    torch.manual_seed(recipe.seed)
    return init_model(recipe, dataset)[0].own_state()


def test_a_trained_model_labels_its_rooms_and_shows_its_progress(trained, dataset):
    segmenter, sample = Segmenter(trained, backend="torch"), dataset[0]
    assert list(segmenter.classes) == ["wall", "floor", "box", "door"]
    assert (segmenter(sample.rgb, sample.depth).labels == sample.labels).mean() > 0.8
    events = EventAccumulator(str(trained.parent)).Reload()
    assert events.Scalars("val/accuracy")[-1].value > 80
    assert events.Tags()["images"] == ["overlays"]


def test_a_run_killed_while_saving_resumes_to_the_same_weights(quick, rooms, dataset, tmp_path):
    recipe = quick("supervised", "optimizer.name=muon", steps=3, save_minutes=0)
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    assert run(["-c", KILLED_WHILE_SAVING], recipe, rooms, killed) == -signal.SIGKILL
    assert not (killed / MODEL).exists()
    assert torch.load(killed / CHECKPOINT, weights_only=True)["step"] == 1
    for folder in (killed, whole):
        assert run(["-m", "urnet_ros.cli.main"], recipe, rooms, folder) == 0
    resumed, expected = (weights.load(folder / MODEL)[0].state_dict() for folder in (killed, whole))
    torch.testing.assert_close(resumed, expected, atol=0, rtol=0)


def test_two_processes_make_the_update_of_one(quick, rooms, dataset, tmp_path):
    recipe = quick("supervised", "augment.cutmix=1", steps=1, batch_size=8, optimizer={"warmup": 0})
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    for count in (1, 2):
        start = [*torchrun, f"--nproc-per-node={count}"] if count > 1 else []
        assert run([*start, "-m", "urnet_ros.cli.main"], recipe, rooms, tmp_path / str(count)) == 0
    one, two = (weight_change(tmp_path / name, initial_weights(recipe, dataset)) for name in "12")
    assert (one - two).norm() < 1e-3 * one.norm()


def test_accumulated_gradients_make_the_update_of_a_whole_batch(quick, dataset, trained, tmp_path):
    """Only a layer with no batch norm learns: a norm's statistics are those of each part."""
    frozen = ["encoder", "decoder.spatial", "decoder.lateral"]
    common = {"init": str(trained), "frozen": frozen, "steps": 3, "batch_size": 8}
    key, changes = "decoder.classifier.weight", []
    for parts in (1, 4):
        train(
            quick("supervised", accumulation_steps=parts, **common), tmp_path / str(parts), dataset
        )
        state = torch.load(tmp_path / str(parts) / CHECKPOINT, weights_only=True)["net"]
        changes.append(state[key] - weights.load(trained)[0].state_dict()[key])
    assert (changes[0] - changes[1]).norm() < 0.01 * changes[0].norm()
    with pytest.raises(ValueError, match="does not split into 3 equal parts"):
        train(quick("supervised", accumulation_steps=3, **common), tmp_path / "3", dataset)


def test_a_folder_with_another_run_is_left_alone(quick, trained, dataset):
    before = trained.read_bytes()
    with pytest.raises(ValueError, match="differs in .*steps.*data; choose a new folder"):
        train(quick("supervised"), trained.parent, replace(dataset, names=dataset.names[1:]))
    assert trained.read_bytes() == before


def test_corrected_labels_are_not_taken_for_the_old_ones(quick, dataset, tmp_path):
    def read(name):
        sample = dataset.read(name)
        return replace(sample, labels=sample.labels[::-1]) if name == dataset.names[7] else sample

    train(quick("supervised", steps=1), tmp_path, dataset)
    with pytest.raises(ValueError, match="differs in data"):
        train(quick("supervised", steps=1), tmp_path, replace(dataset, read=read))


def test_a_broken_data_set_is_refused_before_the_first_step(quick, dataset, tmp_path):
    def read(name):
        if name == dataset.names[-1]:
            raise ValueError(f"{name}.png is damaged")
        return dataset.read(name)

    with pytest.raises(ValueError, match="15.png"):
        train(quick("supervised"), tmp_path / "run", replace(dataset, read=read))
    assert not (tmp_path / "run").exists()


def test_an_absent_class_is_reported_and_weighs_a_finite_amount(dataset, caplog):
    weight = class_weights(dataset.check(), 0.5)
    assert weight.isfinite().all()
    assert weight[2] > weight[0]
    assert "door" in caplog.text


def test_new_classes_start_from_trained_weights_and_keep_those_of_known_names(
    quick, trained, dataset
):
    own = replace(dataset, label_set=LabelSet.from_names(["pallet", "Floor"]))
    new, old = init_model(quick("finetune", init=str(trained)), own)[0], weights.load(trained)[0]
    torch.testing.assert_close(new.encoder.state_dict(), old.encoder.state_dict())
    assert torch.equal(new.decoder.classifier.weight[1], old.decoder.classifier.weight[1])
    assert not torch.equal(new.decoder.classifier.weight[0], old.decoder.classifier.weight[0])


def test_keep_init_is_applied_once_however_often_a_run_is_resumed(
    quick, trained, dataset, tmp_path
):
    def tuned(keep):
        recipe = quick("supervised", init=str(trained), keep_init=keep)
        return weights.load(train(recipe, tmp_path / str(keep), dataset))[0].decoder.classifier

    start, whole = weights.load(trained)[0].decoder.classifier.weight, tuned(0).weight
    for _ in range(2):
        error = tuned(0.25).weight - whole.lerp(start, 0.25)
        assert error.norm() < 0.05 * (whole - start).norm()


def test_pretraining_learns_to_classify_and_gives_a_start_for_segmenting(quick, dataset, tmp_path):
    def read(name):
        sample, bright = dataset.read(name), int(name) % 2
        return replace(sample, rgb=sample.rgb // 4 + 180 * bright, labels=bright)

    classes = LabelSet.from_names(["dark", "bright"])
    images = replace(dataset, label_set=classes, read=read, task="classification")
    recipe = quick("supervised", steps=25, options={"decoder": "classifier"}, augment={"color": 0})
    path = train(recipe, tmp_path, images, validation=images)
    assert EventAccumulator(str(tmp_path)).Reload().Scalars("val/accuracy")[-1].value > 90
    net = init_model(quick("supervised", init=str(path)), dataset)[0]
    torch.testing.assert_close(net.encoder.state_dict(), weights.load(path)[0].encoder.state_dict())


def test_a_run_logs_its_progress_and_ends_with_a_score_against_its_init(
    quick, trained, dataset, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(parallel, "LOG_SECONDS", 0)
    said, ruinous = [], {"name": "adamw", "learning_rate": 0.1, "warmup": 0}
    recipe = quick("supervised", init=str(trained), optimizer=ruinous)
    with caplog.at_level("INFO", "urnet_ros"):
        train(recipe, tmp_path, dataset, say=said.append)
    assert caplog.text.index("Scoring: 16 of 16") < caplog.text.index("Training: ")
    assert said[0].startswith("On 16 training frames") and "worse than its init" in said[0]


@pytest.mark.parametrize("name", [CHECKPOINT, LATEST, MODEL])
def test_another_programs_file_is_not_replaced(quick, dataset, tmp_path, name):
    torch.save({"epoch": 3}, tmp_path / name)
    before = (tmp_path / name).read_bytes()
    with pytest.raises((ValueError, FileExistsError), match="choose a new folder"):
        train(quick("supervised"), tmp_path, dataset)
    assert (tmp_path / name).read_bytes() == before


def test_a_refiner_learns_on_a_frozen_network_and_stays_in_later_runs(
    quick, trained, dataset, tmp_path
):
    refined = train(quick("refine", init=str(trained)), tmp_path, dataset)
    old, new = (weights.load(path)[0].state_dict() for path in (trained, refined))
    floats = [key for key in old if old[key].is_floating_point()]
    assert all(torch.equal(old[key], new[key]) for key in floats)
    assert new["decoder.refiner.offsets.weight"].any()
    for options, expected in (({}, "refined"), ({"decoder": "pmd"}, "pmd")):
        info = init_model(quick("finetune", init=str(refined), options=options), dataset)[1]
        assert info.options["decoder"] == expected


def test_an_unknown_frozen_part_is_named(quick, trained, dataset, tmp_path):
    with pytest.raises(ValueError, match="no part 'backbone'"):
        train(quick("supervised", init=str(trained), frozen=["backbone"]), tmp_path, dataset)


def test_a_checkpoint_of_the_first_release_resumes_as_it_began(quick, trained, dataset, tmp_path):
    """It has no `options` and none of the newer settings, and its `init` had no refiner."""
    init = Path(shutil.copy(trained, tmp_path / "init.safetensors"))
    run = tmp_path / "run"
    expected = weights.load(train(quick("supervised", init=str(init)), run, dataset))[0]
    (run / MODEL).unlink()
    checkpoint = torch.load(run / CHECKPOINT, weights_only=True)
    del checkpoint["options"], checkpoint["recipe"]["frozen"]
    for key in ("legs", "focal", "no_color"):
        del checkpoint["recipe"]["augment"][key]
    torch.save(checkpoint, run / CHECKPOINT)
    info = replace(weights.read_info(init), options={"decoder": "refined"})
    weights.save(init, info.build(), info)
    resumed = train(quick("supervised", "augment.legs=0.5", init=str(init)), run, dataset)
    torch.testing.assert_close(weights.load(resumed)[0].state_dict(), expected.state_dict())
