import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from urnet_ros.cli.main import build_app
from urnet_ros.runtime import weights
from urnet_ros.training.distill import pack as packing
from urnet_ros.training.distill.job import open_job
from urnet_ros.training.distill.teacher import Teacher
from urnet_ros.training.loading.file_samples import FileSamples
from urnet_ros.training.recipe import Distill

CPU = torch.device("cpu")


def urnet(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def pack(rooms, trained):
    def run(folder, teacher=trained):
        data = ["--data", rooms, "--photos", rooms / "color", "--part-size", 0.05]
        return urnet("pack", "continue", *data, "-o", folder, f"--set=distill.teacher={teacher}")

    return run


@pytest.fixture(scope="module")
def job(pack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my job")
    assert "32 images" in pack(folder)
    return folder


def test_parts_keep_to_their_size_and_hold_what_the_teacher_gave(job, dataset, trained):
    sizes = [part.stat().st_size for part in job.glob("*.zip")]
    assert len(sizes) > 2 and max(sizes) <= 50_000
    sets = open_job(job)
    assert (len(sets.labelled), len(sets.photos), sets.validation) == (16, 16, None)
    packed, source = sets.labelled[5], dataset[5]
    assert np.array_equal(packed.labels, source.labels)
    assert np.abs(packed.depth / source.depth - 1).max() < 0.002
    teacher = Teacher(Distill(teacher=str(trained)), CPU, torch.float32)
    found, plain = (
        next(FileSamples(x, (64, 96), teacher.normalise, CPU).batches([torch.arange(16)]))
        for x in (sets.labelled, dataset)
    )
    expected = teacher(plain)["logits"].float().softmax(1)
    assert (found["logits"].float().softmax(1) - expected).abs().mean() < 0.01


def test_a_job_trains_with_no_teacher_and_passes_its_sources_on(job, rooms, tmp_path):
    settings = ["steps=2", "batch_size=4", "input_size=[32,48]", "compile=false"]
    settings += ["distill.teacher=gone", "distill.unlabelled_share=0.5", "optimizer.name=adamw"]
    urnet("train", "distill", "--data", job, "-o", tmp_path, *(f"--set={x}" for x in settings))
    assert weights.read_info(tmp_path / "model.safetensors").sources.keys() == {rooms.name, "color"}
    assert not (tmp_path / "cache").exists()


def test_a_stopped_run_is_not_trained_on_and_resumes(pack, job, tmp_path, monkeypatch):
    def first_two(*arguments):
        parts = whole(*arguments)
        yield from (next(parts), next(parts))
        raise OSError("stopped")

    whole = packing._parts
    with monkeypatch.context() as patch, pytest.raises(OSError, match="stopped"):
        patch.setattr(packing, "_parts", first_two)
        pack(tmp_path)
    with pytest.raises(ValueError, match="not packed to its end"):
        open_job(tmp_path)
    (tmp_path / "part-0001.zip").unlink()
    pack(tmp_path)
    assert open_job(tmp_path).photos.names == open_job(job).photos.names
    assert open_job(tmp_path).labelled.names == open_job(job).labelled.names


def test_a_part_that_is_missing_cut_short_or_damaged_is_named(job, tmp_path):
    part = shutil.copytree(job, tmp_path / "copy") / "part-0001.zip"
    content = part.read_bytes()
    for changed in (content[:-1], content[:500] + bytes(9) + content[509:], bytes(len(content))):
        part.write_bytes(changed)
        with pytest.raises(ValueError, match="part-0001.zip"):
            open_job(part.parent).labelled.check()
    part.unlink()
    with pytest.raises(ValueError, match="part-0001.zip is missing"):
        open_job(part.parent)


def test_a_folder_with_other_files_is_left_alone(pack, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="choose a new folder"):
        pack(tmp_path)
    assert [x.name for x in tmp_path.iterdir()] == ["notes.txt"]
