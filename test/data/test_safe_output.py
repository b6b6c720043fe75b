import shutil

import pytest

from urnet_ros.data.safe_output import check_free, safe_output


def write(target, text="ours", kind="scores", overwrite=True, inputs=()):
    with safe_output([target], kind, overwrite, inputs) as (temporary,):
        file = temporary if target.suffix else temporary / "hall" / "0.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return target


def test_an_earlier_output_is_replaced_only_when_asked_and_by_its_own_kind(tmp_path):
    target = write(tmp_path / "a.json", "first")
    with pytest.raises(FileExistsError, match="pass --overwrite"):
        write(target, overwrite=False)
    with pytest.raises(FileExistsError, match="wrote it as scores, not as weights"):
        write(target, kind="weights")
    assert target.read_text() == "first"
    assert write(target, "second").read_text() == "second"


@pytest.mark.parametrize("name", ["a.png", "a.mp4", "a.json", "a.safetensors", "labels/0.png"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_what_has_no_mark_is_never_replaced_and_no_flag_is_advised(tmp_path, name, overwrite):
    (tmp_path / "labels").mkdir()
    (tmp_path / name).write_text("theirs")
    with pytest.raises(FileExistsError, match="nothing marks it.*delete it yourself$"):
        write(tmp_path / name.split("/")[0], overwrite=overwrite)
    assert (tmp_path / name).read_text() == "theirs"


@pytest.mark.parametrize(
    ("name", "cause"), [("0.png", "hall/0.png has changed"), ("1.png", "holds hall/1.png")]
)
def test_an_output_that_the_user_has_worked_on_is_theirs(tmp_path, name, cause):
    target = write(tmp_path / "labels")
    (target / "hall" / name).write_text("corrected")
    with pytest.raises(FileExistsError, match=cause):
        write(target)


def test_a_nested_output_stays_ours_when_browsed_and_copied(tmp_path):
    (write(tmp_path / "out/labels") / "hall/.DS_Store").write_text("Finder")
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    assert (write(tmp_path / "copy/labels", "new") / "hall/0.png").read_text() == "new"


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    target = tmp_path / "a.json"
    with pytest.raises(FileExistsError), safe_output([target], "scores", True) as (temporary,):
        temporary.write_text("ours")
        target.write_text("theirs")
    assert target.read_text() == "theirs"


@pytest.mark.parametrize("linked", ["", "hall", "hall/0.png"])
def test_an_input_is_known_through_links(tmp_path, linked):
    target = write(tmp_path / "out")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link").symlink_to(target / linked)
    (tmp_path / "alias").symlink_to(target)
    for source in (tmp_path / "data", tmp_path / "data/link"):
        for name in ("out", "alias"):
            with pytest.raises(FileExistsError, match="is, or holds, the input"):
                write(tmp_path / name, inputs=[source])


@pytest.mark.parametrize("name", ["Labels", "rgb/new", "val.txt", "intrinsics.json"])
def test_nothing_is_written_where_it_would_be_read_as_input(tmp_path, name):
    with pytest.raises(FileExistsError, match="would be read as part of the input"):
        check_free(tmp_path / name, "scores", True, [tmp_path])
    assert write(tmp_path / "scores.json", inputs=[tmp_path]).exists()
