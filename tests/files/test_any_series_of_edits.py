"""Whatever happens to a file, what is offered as the file is what the file was."""

import tempfile
from pathlib import Path

from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from backtrail.evidence import open_evidence
from backtrail.files import blame, recovery
from backtrail.files.contents import Contents
from backtrail.files.events import find_call
from backtrail.files.history import Fidelity, history_of, lines_of
from backtrail.index.database import read_index
from backtrail.ingest.one_pass import Request, ingest
from backtrail.parser import Root
from backtrail.places import DataFolder
from support.homes import Home
from support.user_files import Work, as_recorded

WORDS = st.sampled_from(["alpha", "beta", "\tgamma", "caf\u00e9 $& \u2028", "}", ""])
TEXTS = st.builds(
    lambda lines, end, is_closed: end.join(lines) + end * is_closed,
    st.lists(WORDS, max_size=6),
    st.sampled_from(["\n", "\n", "\r\n"]),
    st.booleans(),
)
KINDS = ["edit"] * 4 + [
    "edit all",
    "cut",
    "read",
    "part",
    "write",
    "sed",
    "script",
    "person",
    "move",
    "copy",
    "rm",
    "turn",
]
STEPS = st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 5), TEXTS), min_size=3, max_size=14)
STORIES = st.lists(st.tuples(TEXTS, STEPS, st.booleans(), st.booleans()), min_size=6, max_size=6)


class Story:
    """Plays the steps, and notes the truth before each call."""

    def __init__(self, number, start, steps, backs_up, is_windows):
        cwd = f"C:\\Users\\dev\\app{number}" if is_windows else f"/home/dev/app{number}"
        self.work = work = Work({"a.txt": start.encode()}, backs_up, session=f"s{number}", cwd=cwd)
        self.name, self.states, self.calls, self.authors = "a.txt", {start.encode()}, [], {}
        # Whether the file has changed in a way that no record shows.
        self.is_hidden = False
        self.has_person = False
        for count, (kind, at, text) in enumerate(steps):
            name, before, was_hidden = self.name, work.disk.get(self.name), self.is_hidden
            kind = kind if before is not None else "write"
            self.has_person |= kind == "person"
            if call := self.step(kind, at, text, f"line {count}"):
                self.calls.append((call, work.records[-1].get("toolUseResult"), name, before, was_hidden))
            self.states.add(work.disk.get(self.name))

    def step(self, kind, at, text, fresh):
        work, name = self.work, self.name
        words = [line for line in as_recorded(work.disk.get(name, b"")).split("\n") if line]
        if kind in ("edit", "edit all", "cut") and words:
            new = "" if kind == "cut" else f"{words[at % len(words)]}\n<{fresh}>"
            self.authors[f"<{fresh}>"] = call = work.edit(name, words[at % len(words)], new, kind == "edit all")
            self.is_hidden = False
            return call
        if kind in ("read", "write"):
            self.is_hidden = False
            return work.read(name) if kind == "read" else work.write(name, text)
        if kind == "part":
            return work.read(name, at % 3 + 1, 2)
        if kind in ("sed", "script"):
            work.disk[name] = text.encode()
            self.is_hidden = kind == "script"
            return work.shell(f"sed -i 1d {name}" if kind == "sed" else "python3 fix.py")
        if kind in ("move", "copy"):
            self.name = f"{at}-{name}"
            work.disk[self.name] = work.disk.pop(name) if kind == "move" else work.disk[name]
            return work.shell(f"{'mv' if kind == 'move' else 'cp'} {name} {self.name}")
        if kind == "rm":
            del work.disk[name]
            return work.shell(f"rm {name}")
        if kind == "person":
            work.disk[name], self.is_hidden = text.encode(), True
        work.turn(fresh)
        return None

    def check(self, contents):
        db, texts = contents.db, {as_recorded(state) for state in self.states if state is not None}
        history = history_of(contents, self.work.path(self.name))
        for version in history.versions:
            assert not version.is_whole or version.text in texts
            assert version.fidelity is not Fidelity.EXACT or version.data in self.states
        if last := history.last_whole:
            for line, author in zip(lines_of(last.text), blame.authors(last), strict=True):
                if line in self.authors and not any(kind == "Edit" and line in text for kind, text in self._repeats()):
                    assert author.call.tool_use_id == self.authors[line]
        for id, output, name, truth, is_hidden in self.calls:
            call = find_call(db, id)
            choice = recovery.before(db, history_of(contents, self.work.path(name), call), call)
            assert choice.version or not output.get("originalFile")
            if not choice.version:
                continue
            notes = " ".join(choice.notes)
            assert choice.version.data == truth or "exact bytes" not in notes
            if truth is None or choice.version.text != as_recorded(truth):
                # Only a change that no record shows can excuse that, and the doubt must be spoken.
                assert is_hidden or (self.has_person and "only later" in notes)
                assert "may have changed it" in notes
            elif not any(b"\r" in state for state in self.states if state):
                assert choice.version.data == truth

    def _repeats(self):
        """An edit that rewrites a line of ours makes it its own."""
        blocks = (record["message"]["content"][0] for record in self.work.records if record["type"] == "assistant")
        return [(block["name"], block["input"].get("old_string", "")) for block in blocks]


# Each example is an ingest, so shrinking one would take minutes.
@settings(max_examples=25, phases=[Phase.explicit, Phase.generate])
@given(STORIES)
@example([("a\r\nb", [("edit", 0, ""), ("move", 1, ""), ("edit all", 1, ""), ("rm", 0, "")], True, False)])
def test_each_recovered_version_is_the_true_one(stories):
    stories = [Story(number, *story) for number, story in enumerate(stories)]
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch).resolve() / "claude", DataFolder(Path(scratch).resolve() / "data"))
        for story in stories:
            home.write(story.work.name, story.work.bytes)
            for name, data in story.work.backups.items():
                home.write(f"file-history/{story.work.session}/{name}", data)
        ingest(home.folder, Request(named=(Root("claude", home.path),), discover=False))
        with read_index(home.folder) as db, open_evidence(home.folder) as evidence:
            for story in stories:
                story.check(Contents(db, evidence))
