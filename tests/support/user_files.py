"""A session that works on files, recorded as Claude Code records it, beside the true state of those files."""

import difflib
import hashlib
import ntpath
import posixpath

from backtrail.times import stored_time
from support.homes import Transcript


def as_recorded(data):
    return data.decode(errors="replace").replace("\r\n", "\n")


def patch_of(before, after):
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    hunks = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes():
        lines = []
        for tag, old_start, old_end, new_start, new_end in group:
            lines += [(" " if tag == "equal" else "-") + line for line in old[old_start:old_end]]
            lines += ["+" + line for line in new[new_start:new_end] if tag != "equal"]
        shown = [line.replace("\t", "  ") for line in lines]
        hunks.append({"oldStart": group[0][1] + 1, "newStart": group[0][3] + 1, "lines": shown})
    return hunks


class Work(Transcript):
    """`disk` holds bytes by name. Each tool's method returns its call's id."""

    def __init__(self, disk=None, backs_up=False, **options):
        super().__init__(**options)
        self.disk = {} if disk is None else disk
        self.backs_up = backs_up
        self.backups, self._tracked = {}, {}
        self.turn("Get to work")

    def path(self, name):
        paths = posixpath if self.cwd.startswith("/") else ntpath
        return paths.normpath(paths.join(self.cwd, name))

    def save(self, home):
        for name, data in self.backups.items():
            home.write(f"file-history/{self.session}/{name}", data)
        home.ingest(self)

    def turn(self, prompt):
        for name, (data, _) in list(self._tracked.items()):
            if self.disk.get(name) != data:
                self._back_up(name)
        if self.backs_up:
            tracked = {name: entry for name, (_, entry) in self._tracked.items()}
            snapshot = {"trackedFileBackups": tracked, "timestamp": stored_time(self.clock)}
            self.records.append({"type": "file-history-snapshot", "snapshot": snapshot, "isSnapshotUpdate": False})
        self.prompt(prompt)

    def _back_up(self, name):
        data, number = self.disk.get(name), self._tracked[name][1]["version"] + 1 if name in self._tracked else 1
        saved_as = None if data is None else f"{hashlib.sha256(name.encode()).hexdigest()[:16]}@v{number}"
        if saved_as:
            self.backups[saved_as] = data
        entry = {"backupFileName": saved_as, "version": number, "backupTime": stored_time(self.clock)}
        self._tracked[name] = data, entry
        return entry

    def _change(self, name, call, data, output):
        if self.backs_up and name not in self._tracked:
            self.records.append({"type": "file-history-delta", "trackingPath": name, "backup": self._back_up(name)})
        self.disk[name] = data
        self.result(call, toolUseResult={"filePath": self.path(name), **output})
        return call

    def read(self, name, first=1, count=2000):
        lines = as_recorded(self.disk[name]).split("\n")
        part = lines[first - 1 : first - 1 + count]
        call = self.call("Read", {"file_path": self.path(name)})
        file = {"content": "\n".join(part), "startLine": first, "numLines": len(part), "totalLines": len(lines)}
        self.result(call, toolUseResult={"type": "text", "file": {"filePath": self.path(name), **file}})
        return call

    def write(self, name, text):
        call = self.call("Write", {"file_path": self.path(name), "content": text})
        old = as_recorded(self.disk[name]) if name in self.disk else None
        output = {"type": "create" if old is None else "update", "content": text, "originalFile": old}
        return self._change(name, call, text.encode(), output)

    def edit(self, name, old, new, every=False, keeps_original=True):
        given = {"file_path": self.path(name), "old_string": old, "new_string": new, "replace_all": every}
        call, data = self.call("Edit", given), self.disk[name]
        before = as_recorded(data)
        sought = old + "\n" if not new and not old.endswith("\n") and old + "\n" in before else old
        after = before.replace(sought, new, -1 if every else 1)
        output = {"oldString": old, "newString": new, "replaceAll": every, "structuredPatch": patch_of(before, after)}
        output["originalFile"] = before if keeps_original else None
        is_crlf = 2 * data.count(b"\r\n") > data.count(b"\n")
        return self._change(name, call, (after.replace("\n", "\r\n") if is_crlf else after).encode(), output)

    def shell(self, command, stdout="", is_error=False):
        """The caller changes `disk` as the command would."""
        call = self.call("Bash", {"command": command})
        self.result(call, stdout, is_error, toolUseResult={"stdout": stdout, "stderr": ""})
        return call
