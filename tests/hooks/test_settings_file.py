import codecs
import json
import stat

import pytest

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import SettingsFile

HAND_WRITTEN = '{\n    "permissions": {"deny": ["Read(.env)",  "caf\\u00e9"]},\n    "days": 1e3,\n    "e": [ ]\n}\n'
SAVED_AS = {
    "plain": HAND_WRITTEN.encode(),
    "tabs": HAND_WRITTEN.replace("    ", "\t").encode(),
    "windows": codecs.BOM_UTF8 + HAND_WRITTEN.replace("\n", "\r\n").encode(),
    "no final newline": HAND_WRITTEN.rstrip().encode(),
}


def edit(path, **changes):
    file = SettingsFile.read(path)
    file.settings.update(changes)
    return file.save()


@pytest.mark.parametrize("original", SAVED_AS.values(), ids=SAVED_AS)
def test_an_edit_and_its_undoing_give_back_the_same_bytes(tmp_path, original):
    path = tmp_path / "settings.json"
    path.write_bytes(original)
    backup = edit(path, hooks={"Stop": [{"note": "é\ud800"}]})
    assert backup.read_bytes() == original

    file = SettingsFile.read(path)
    assert file.settings.pop("hooks") == {"Stop": [{"note": "é\ud800"}]}
    file.save()
    assert path.read_bytes() == original


def test_new_parts_follow_the_layout_of_the_file(tmp_path):
    path = tmp_path / "settings.json"
    path.write_bytes(b'{\r\n\t"a": [{"k":1}]\r\n}\r\n')
    edit(path, a=[{"k": 1}, 2])
    assert path.read_bytes() == b'{\r\n\t"a": [\r\n\t\t{"k":1},\r\n\t\t2\r\n\t]\r\n}\r\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1,\n}', "line"),
        (b'{"a": 1, "a": 2}', '"a" appears twice'),
        (b"[]", "not an object"),
        (b'{"a": NaN}', "NaN"),
        ('{"a": 1}'.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_kept_whole_is_refused(tmp_path, content, cause):
    path = tmp_path / "settings.json"
    path.write_bytes(content)
    with pytest.raises(BacktrailError, match=cause):
        SettingsFile.read(path)


def test_it_writes_through_a_link_and_keeps_the_mode(tmp_path):
    real, link = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    real.write_text('{"a": 1}')
    real.chmod(0o640)
    link.symlink_to(real.name)
    edit(link, a=True)
    assert link.is_symlink()
    assert json.loads(real.read_text())["a"] is True
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_no_change_writes_nothing_and_a_new_file_needs_no_backup(tmp_path):
    path = tmp_path / "new" / "settings.json"
    assert edit(path) is None
    assert not path.parent.exists()
    assert edit(path, a=1) is None
    assert path.read_text() == '{\n  "a": 1\n}\n'


def test_a_change_by_someone_else_is_not_overwritten(tmp_path):
    path = tmp_path / "settings.json"
    file = SettingsFile.read(path)
    file.settings["ours"] = 1
    path.write_text('{"theirs": 1}')
    with pytest.raises(BacktrailError, match="changed while"):
        file.save()
    assert path.read_text() == '{"theirs": 1}'


def test_a_read_only_file_is_refused(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text("{}")
    path.chmod(0o444)
    with pytest.raises(BacktrailError, match="read-only"):
        edit(path, a=1)
