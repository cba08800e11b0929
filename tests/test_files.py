import os
import stat
from pathlib import Path

import pytest

from mptplan import InputError
from mptplan._runtime.files import replacing, require_writable, write_text


def write(path, text):
    require_writable(path, [".csv"])
    write_text(path, text)


@pytest.mark.parametrize("dangles", [False, True])
def test_links_stay_and_their_target_is_written(tmp_path, dangles):
    (tmp_path / "runs").mkdir()
    target, middle, link = tmp_path / "runs" / "first", tmp_path / "middle", tmp_path / "latest.csv"
    if not dangles:
        target.write_text("old")
    middle.symlink_to("runs/first")
    link.symlink_to(middle)
    with replacing(link) as draft:
        assert (draft.parent, draft.suffix) == (target.parent, ".csv")
        draft.write_text("new")
    assert (link.readlink(), middle.readlink(), target.read_text()) == (middle, Path("runs/first"), "new")
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_file_keeps_its_mode_and_owner_but_not_its_time(tmp_path, mode):
    path = tmp_path / "path.csv"
    path.write_text("old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    if os.geteuid() == 0:
        os.chown(path, 123, 456)
    old = path.stat()
    with replacing(path) as draft:
        draft.write_text("new")
        assert not draft.stat().st_mode & 0o077
    new = path.stat()
    assert (path.read_text(), new.st_mode, new.st_uid, new.st_gid) == (
        "new",
        old.st_mode,
        old.st_uid,
        old.st_gid,
    )
    assert new.st_mtime > 0


def test_a_new_file_has_the_usual_mode_and_may_have_the_longest_name(tmp_path):
    usual, path = tmp_path / "usual", tmp_path / ("x" * 251 + ".csv")
    usual.touch()
    write(path, "new")
    assert (path.read_text(), path.stat().st_mode) == ("new", usual.stat().st_mode)


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "path.csv")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe, "new")
        assert reader.read() == "new"
    assert stat.S_ISFIFO(pipe.stat().st_mode)


def test_a_device_is_written_to(tmp_path):
    terminal, device = os.openpty()
    (link := tmp_path / "path.csv").symlink_to(os.ttyname(device))
    write(link, "new")
    assert os.read(terminal, 3) == b"new"
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize(
    "attempt", [lambda path: require_writable(path, [".csv"]), lambda path: write_text(path, "")]
)
def test_what_cannot_be_written_is_refused_and_kept(tmp_path, attempt):
    (tmp_path / "locked.csv").write_text("old")
    (tmp_path / "locked.csv").chmod(0o444)
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    (tmp_path / "lost.csv").symlink_to("missing/path.csv")
    causes = {
        "locked": "read-only",
        "folder": "is a folder",
        "loop": "symbolic links",
        "lost": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.csv: .*{cause}"):
            attempt(tmp_path / f"{name}.csv")
    assert (tmp_path / "locked.csv").read_text() == "old"
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(causes)


def test_a_failure_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    (path := tmp_path / "path.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
