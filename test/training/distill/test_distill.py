import re
import shutil
from dataclasses import replace

import pytest
import torch
from click.testing import CliRunner

from urnet_ros import Segmenter
from urnet_ros.cli.main import build_app
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime import weights
from urnet_ros.runtime.int8_ranges import load_ranges, save_ranges
from urnet_ros.runtime.model_info import Normalisation
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.distill import adapt as adaptation
from urnet_ros.training.distill.photos import open_photos
from urnet_ros.training.distill.teacher import Teacher
from urnet_ros.training.held_out import split
from urnet_ros.training.loading.file_samples import FileSamples
from urnet_ros.training.loading.sample_cache import cache_samples
from urnet_ros.training.loop import train
from urnet_ros.training.recipe import Distill

CPU = torch.device("cpu")


def files_of(dataset):
    return FileSamples(dataset, (64, 96), Normalise(Normalisation()), CPU)


@pytest.fixture(scope="module")
def photos(rooms, dataset):
    return open_photos(rooms / "color", dataset.label_set)


@pytest.fixture(scope="module")
def dinov2(quick, dataset, tmp_path_factory):
    return train(quick("dinov2-s", "augment.views=1"), tmp_path_factory.mktemp("teacher"), dataset)


def test_a_teachers_file_holds_only_its_heads(dinov2, dataset):
    assert dinov2.stat().st_size < 5e6
    result = Segmenter(dinov2, backend="torch")(dataset[0].rgb, dataset[0].depth)
    assert result.labels.shape == (64, 96)


def test_a_teacher_estimates_depth_only_where_there_is_none(dinov2, dataset, photos):
    teacher = Teacher(Distill(teacher=str(dinov2)), CPU, torch.float32)
    frame, photo = (next(files_of(each).batches([torch.arange(2)])) for each in (dataset, photos))
    assert torch.equal(teacher(frame)["depth"], frame["depth"])
    assert not photo["depth"].any()
    assert teacher(photo)["depth"].count_nonzero() > 0.99 * photo["depth"].numel()


def test_an_int8_teacher_gives_each_frame_its_own_outputs(dataset):
    if Segmenter("dinov2-s-224", device="cpu").precision != "int8":
        pytest.skip("this machine does not run models in int8")
    settings = Distill(teacher="dinov2-s-224")
    int8, exact = (Teacher(settings, CPU, torch.float32, x) for x in ("auto", "float32"))
    batches = list(files_of(dataset).batches(torch.arange(7).split(3)))
    got, expected = (
        torch.cat([output["logits"] for output in list(map(teacher, batches))]).float().flatten(1)
        for teacher in (int8, exact)
    )
    assert not torch.equal(got, expected)
    assert torch.cdist(got, expected).argmin(1).tolist() == list(range(7))


def test_distillation_uses_labels_photographs_and_features(
    quick, dinov2, dataset, photos, tmp_path
):
    distill = {"teacher": str(dinov2), "unlabelled_share": 0.5, "feature_width": 8}
    train(quick("distill", distill=distill, compile=False), tmp_path, dataset, photos)
    assert len(list(tmp_path.glob("cache/*/*/logits"))) == 2
    adapters = torch.load(tmp_path / "checkpoint.pt", weights_only=True)["adapters"]
    assert adapters["0.weight"].flatten(1).any(1).tolist() == [True] * 8


def test_recordings_among_the_photographs_keep_their_depth(rooms, dataset, tmp_path):
    for kind in ("color", "depth"):
        shutil.copytree(rooms / kind, tmp_path / "My walk" / kind.title())
    shutil.copy(rooms / "color/03.png", tmp_path / "photo.png")
    photo, *frames = open_photos(tmp_path, dataset.label_set)
    assert len(frames) == 16 and not photo.depth.any()
    assert (frames[3].rgb == photo.rgb).all() and (frames[3].depth == dataset[3].depth).all()


def test_a_batch_without_room_for_photographs_is_refused(quick, dataset, photos, tmp_path):
    with pytest.raises(ValueError, match="no room for photographs"):
        train(quick("distill", "distill.unlabelled_share=0.25"), tmp_path, dataset, photos)


def test_a_teacher_of_other_classes_is_refused(quick, trained, dataset, tmp_path):
    other = replace(dataset, label_set=LabelSet.from_names(list("abcd")))
    with pytest.raises(ValueError, match="different classes"):
        train(quick("distill", distill={"teacher": str(trained)}), tmp_path, other)


def test_a_cache_that_was_interrupted_resumes_where_it_stopped(dataset, tmp_path):
    files, sizes = files_of(replace(dataset, names=list(dataset.names) * 3)), []

    def transform(batch, first):
        sizes.append(len(batch["rgb"]))
        if sum(sizes) > 33 and not resumed:
            raise KeyboardInterrupt
        return batch | {"index": first + torch.arange(sizes[-1])}

    resumed = False
    with pytest.raises(KeyboardInterrupt):
        cache_samples(files, transform, tmp_path / "cache")
    resumed, sizes = True, []
    cache = cache_samples(files, transform, tmp_path / "cache")
    assert sum(sizes) == 1 + 16  # an example, then only what was missing
    everything = [torch.arange(48)]
    expected = next(files.batches(everything)) | {"index": everything[0]}
    torch.testing.assert_close(next(cache.batches(everything)), expected)


@pytest.fixture
def adapt(rooms, tmp_path):
    """Run `urnet adapt` on the rooms without their labels, and give what it prints."""
    for name in ("color", "depth"):
        shutil.copytree(rooms / name, tmp_path / "walk" / name)

    def run(start, teacher, output, steps=25, rate=2e-3):
        settings = [f"steps={steps}", "batch_size=4", "precision=float32", "optimizer.name=adamw"]
        arguments = [tmp_path / "walk", "-o", output, "--model", start, "--teacher", teacher]
        arguments += [f"--set={x}" for x in (*settings, f"optimizer.learning_rate={rate}")]
        arguments += ["--overwrite", f"--threads={torch.get_num_threads()}"]
        command = ["adapt", *map(str, arguments)]
        return CliRunner().invoke(build_app(), command, catch_exceptions=False).output

    return run


def test_adapting_raises_agreement_and_keeps_the_guide_and_int8(
    adapt, quick, trained, dataset, tmp_path, monkeypatch
):
    start = train(quick("supervised", steps=1), tmp_path / "start", dataset)
    net, info = weights.load(start)
    weights.save(start, net, replace(info, guides={"cpu": "dinov2-s"}))
    save_ranges(ModelSource(start), {"layer": (0.0, 1.0)})
    monkeypatch.setattr(adaptation, "find_ranges", lambda *_: ({"layer": (0.0, 2.0)}, 0.99))
    output = tmp_path / "out" / "mine.safetensors"
    printed = adapt(start, trained, output)
    before, after = map(float, re.findall(r"([\d.]+)% of pixels", printed))
    assert after > before + 10
    assert {x.name for x in output.parent.glob("[!.]*")} == {output.name, "mine.int8.json"}
    info = weights.read_info(start)
    sources = info.sources | {"walk": "the terms of that data"}
    assert weights.read_info(output) == replace(info, sources=sources)
    assert load_ranges(ModelSource(output)) == {"layer": (0.0, 2.0)}

    def fail(*_):
        raise ValueError("int8 keeps only half")

    monkeypatch.setattr(adaptation, "find_ranges", fail)
    assert "will not run in int8" in adapt(start, trained, output)
    assert list(output.parent.glob("[!.]*")) == [output]


def test_a_model_that_got_worse_is_not_written(adapt, trained, tmp_path):
    with pytest.raises(ValueError, match="worse than its start.*% of pixels"):
        adapt(trained, trained, tmp_path / "mine.safetensors", steps=2, rate=0.05)
    assert not list(tmp_path.glob("mine*"))


def test_adapting_spares_its_inputs_and_a_folder_of_the_runs_name(adapt, trained, model, tmp_path):
    for output in (model, trained):
        with pytest.raises(FileExistsError, match="holds, the input"):
            adapt(model, trained, output)
    (tmp_path / "mine.unfinished").mkdir()
    (tmp_path / "mine.unfinished/notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="notes.txt"):
        adapt(model, trained, tmp_path / "mine")


def test_adapting_holds_out_the_end_after_a_gap():
    assert split(range(100)) == (range(75), range(80, 100))
    with pytest.raises(ValueError, match="gave 3 frames"):
        split(range(3))
