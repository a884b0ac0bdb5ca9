"""The parts from which a line of the table in commands.py is put together."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backtrail.derived.actions.places import SUBSTITUTED_FILE, UNKNOWN, Effect, Word, host_of, joined, literal, on_path

ALL, FIRST, LAST = slice(None), slice(1), slice(-1, None)
AFTER_FIRST, BEFORE_LAST = slice(1, None), slice(-1)
_REMOTE = re.compile(r"[A-Za-z][\w+.-]*://|(?:[^/\s]+@)?[\w.-]{2,}:")


@dataclass
class Call:
    """One program with its arguments, sorted into options and operands."""

    folder: str
    arguments: Sequence[Word]
    options: dict[str, list[Word]] = field(default_factory=dict)
    operands: list[Word] = field(default_factory=list)
    # What the command before it in a pipe prints, or a here-document, where that is known.
    piped: Sequence[Word] = ()
    home: str = UNKNOWN

    def has(self, options: str) -> bool:
        return any(option in self.options for option in options.split())

    def values(self, options: str) -> list[Word]:
        return [value for option in options.split() for value in self.options.get(option, ())]

    @property
    def written(self) -> str:
        return " ".join(word.written for word in self.arguments)


class Runs(NamedTuple):
    """A command that this one starts."""

    words: Sequence[Word]


class Script(NamedTuple):
    """Shell code that this command runs."""

    code: Word


class Prints(NamedTuple):
    """Words for the next command in a pipe."""

    words: Sequence[Word]


Outcome = Effect | Runs | Script | Prints
Rule = Callable[[Call], Iterable[Outcome]]


class Command:
    """`valued` are the options that take a value, and `folder` those of them that name the folder to work in.

    A command that `wraps` another has no options after its first operand. `leading` is a rule for the options
    that stand before a subcommand.
    """

    def __init__(
        self, *rules: Rule, valued: str = "", folder: str = "", wraps: bool = False, leading: Rule | None = None
    ) -> None:
        self.rules, self.folder, self.wraps, self.leading = rules, folder, wraps, leading
        self.valued = frozenset(f"{valued} {folder}".split())

    def called(self, arguments: Sequence[Word], folder: str, until_operand: bool = False) -> Call:
        call = Call(folder, arguments)
        rest = iter(arguments)
        for word in rest:
            if word.text == "--":
                call.options["--"] = list(rest)
                call.operands += call.options["--"]
            elif word.text.startswith("-") and word.text != "-":
                self._take_option(call, word, rest)
            else:
                call.operands += [word, *rest] if self.wraps or until_operand else [word]
        for word in call.values(self.folder):
            call.folder = joined(call.folder, word.text)
        return call

    def _take_option(self, call: Call, word: Word, rest: Iterator[Word]) -> None:
        name, has_value, value = word.text.partition("=")
        if not name.startswith("--") and name not in self.valued:
            # -rf is -r and -f, and -ofile is -o file.
            for at, letter in enumerate(word.text[1:], 2):
                name, value = f"-{letter}", word.text[at:]
                call.options.setdefault(name, [])
                if name in self.valued:
                    break
            has_value = value
        values = call.options.setdefault(name, [])
        if has_value:
            values.append(word._replace(text=value))
        elif name in self.valued and (following := next(rest, None)):
            values.append(following)


def each(kind: str, which: slice = ALL, detail: str | None = None, otherwise: str | None = None) -> Rule:
    """The operands are paths. `otherwise` is the path that the program takes if there is none."""

    def rule(call: Call) -> Iterator[Effect]:
        for word in call.operands[which] or ([literal(otherwise)] if otherwise else []):
            yield from on_path(kind, word, call.folder, detail)

    return rule


def option(kind: str, options: str, detail: str | None = None) -> Rule:
    """The values of these options are paths."""
    return lambda call: [one for word in call.values(options) for one in on_path(kind, word, call.folder, detail)]


def does(kind: str, detail: str | None = None, target: str | None = None) -> Rule:
    return lambda call: [Effect(kind, target, call.written, detail)]


def here(kind: str, detail: str | None = None) -> Rule:
    """The target is the folder in which the command runs."""
    return lambda call: on_path(kind, Word(".", call.written), call.folder, detail)


def hosts(detail: str, which: slice = ALL) -> Rule:
    return lambda call: [Effect("network", host_of(word.text), word.written, detail) for word in call.operands[which]]


def when(options: str, rule: Rule, otherwise: Rule | None = None) -> Rule:
    return lambda call: rule(call) if call.has(options) else otherwise(call) if otherwise else ()


def unless(options: str, rule: Rule) -> Rule:
    return lambda call: () if call.has(options) else rule(call)


def after_program(kind: str, options: str, detail: str | None = None, otherwise: str | None = None) -> Rule:
    """The first operand is a pattern or a program, unless one of `options` gives that. The others are paths."""
    return when(options, each(kind, ALL, detail, otherwise), each(kind, AFTER_FIRST, detail, otherwise))


def runs(skip: int = 0) -> Rule:
    """The operands, after `skip` of them, are another command."""
    return lambda call: [Runs(call.operands[skip:])]


def is_remote(word: Word) -> bool:
    return bool(_REMOTE.match(word.text)) and not word.text.startswith("file:")


def transfers(kind: str) -> Rule:
    """`cp` and `mv`: sources, and last where they go."""

    def rule(call: Call) -> Iterator[Effect]:
        folders = call.values("-t --target-directory")
        *sources, last = [*call.operands, *folders] or [literal("")]
        is_folder = folders or len(sources) > 1 or last.text.endswith(("/", "\\", ".")) or last.written == "~"
        # These leave a file that is already there, or may.
        may_skip = call.has("-n --no-clobber -i -u --update --ignore-existing")
        for source in sources:
            name = posixpath.basename(source.text.replace("\\", "/").rstrip("/"))
            is_open = not (is_folder or call.has("-T") or name == ".") and source.is_known and last.is_known
            inside = name if is_open else None
            into = Word(f"{last.text}/{name}", last.written, source.has_wildcard or last.has_wildcard)
            detail = "truncate" if source.text == "/dev/null" else kind
            written = on_path("write", into if is_folder or source.has_wildcard else last, call.folder, detail)
            for effect in on_path("move" if kind == "move" else "read", source, call.folder, kind):
                destination = written[0].target if written and not may_skip else None
                yield effect._replace(destination=destination, name_inside=inside)
            yield from (effect._replace(name_inside=inside) for effect in written)

    return rule


def rsync(call: Call) -> Iterator[Outcome]:
    """`a/` stands for what is in a."""
    if not any(map(is_remote, call.operands)):
        call.operands[:-1] = [word._replace(text=re.sub("/$", "/.", word.text)) for word in call.operands[:-1]]
    yield from remote_copy(call)
    yield from when("--remove-source-files", each("move", BEFORE_LAST))(call)
    if any(name.startswith("--del") for name in call.options):
        yield Effect("delete", None, call.written, "sync")


def remote_copy(call: Call) -> Iterator[Outcome]:
    """`scp` and its like, where either side can be on another machine."""
    if not any(map(is_remote, call.operands)):
        yield from transfers("copy")(call)
        return
    for word in call.operands:
        is_last = word is call.operands[-1]
        if is_remote(word):
            yield Effect("network", host_of(word.text), word.written, "send" if is_last else "fetch")
        else:
            yield from on_path("write" if is_last else "read", word, call.folder, "download" if is_last else "upload")


def uploads(options: str) -> Rule:
    """A value such as `@file` or `name=@file` sends that file."""

    def rule(call: Call) -> Iterator[Effect]:
        for word in call.values(options) if options else call.operands[1:]:
            if found := re.match(r"(?:[\w\[\].-]*=?@|[\w.-]+=<)([^;]+)", word.text):
                yield from on_path("read", word._replace(text=found[1]), call.folder, "upload")

    return rule


def shell(call: Call) -> Iterator[Outcome]:
    words = call.operands[:1] if call.has("-c") else call.piped if _runs_its_input(call) else ()
    code = " ".join(word.text for word in words)
    if code == UNKNOWN:
        yield Effect("opaque", None, call.written, "piped code")
    elif words:
        yield Script(Word(code, call.written))
    elif not call.has("-n --version"):
        yield from interpreter(call)


def interpreter(call: Call) -> Iterator[Effect]:
    is_piped = _runs_its_input(call) and not call.piped and not call.has("-c -e -E -p")
    yield Effect("opaque", None, call.written, "piped code" if is_piped else None)


def _runs_its_input(call: Call) -> bool:
    return call.has("-s") or not call.operands or call.operands[0].text in ("-", "/dev/stdin", SUBSTITUTED_FILE)


def with_environment(call: Call) -> Iterator[Outcome]:
    """`env` and `sudo` take NAME=VALUE before the command."""
    assigned = next((at for at, word in enumerate(call.operands) if "=" not in word.text), len(call.operands))
    yield Runs(call.operands[assigned:])


def environment(call: Call) -> Iterator[Effect]:
    if not call.operands:
        yield Effect("read", None, "environment variables", "credentials")


def fd(call: Call) -> Iterator[Outcome]:
    for at, word in enumerate(call.arguments):
        if word.text in ("-x", "-X", "--exec", "--exec-batch"):
            words, found = call.arguments[at + 1 :], Word(UNKNOWN, call.written)
            has_mark = any("{}" in word.text for word in words)
            yield Runs(_filled(words, "{}", found) if has_mark else [*words, found])


def xargs(call: Call) -> Iterator[Outcome]:
    given = call.piped or [Word(UNKNOWN, "what xargs was given")]
    marks = [word.text for word in call.values("-I -J")]
    if marks:
        yield from (Runs(_filled(call.operands, marks[0], word)) for word in given)
    elif call.operands:
        yield Runs([*call.operands, *given])


def _filled(words: Sequence[Word], mark: str, value: Word) -> list[Word]:
    return [value._replace(text=word.text.replace(mark, value.text)) if mark in word.text else word for word in words]


def find(call: Call) -> Iterator[Outcome]:
    words = [word for word in call.arguments if word.text not in ("-L", "-H", "-P", "-E")]
    texts = [word.text for word in words]
    roots = words[: next((at for at, text in enumerate(texts) if text.startswith(("-", "(", "!"))), len(texts))]
    names = [texts[at + 1] for at, text in enumerate(texts[:-1]) if text in ("-name", "-iname")]
    if not names or {"!", "-not", "-prune"} & set(texts):
        names = [""]
    found = [
        Word(f"{root.text}/*{name.lstrip('*') if '*' in name[:1] or not name else '/' + name}", call.written, True)
        for root in roots or [literal(".")]
        for name in names
    ]
    yield Prints(found)
    for at, text in enumerate(texts):
        if text == "-delete":
            yield from (effect for word in found for effect in on_path("delete", word, call.folder))
        elif text in ("-exec", "-execdir", "-ok"):
            end = next((end for end in range(at, len(texts)) if texts[end] in (";", "+")), len(texts))
            yield from (Runs(_filled(words[at + 1 : end], "{}", word)) for word in found)


def dd(call: Call) -> Iterator[Effect]:
    for word in call.operands:
        if kind := {"if=": "read", "of=": "write"}.get(word.text[:3]):
            yield from on_path(kind, word._replace(text=word.text[3:]), call.folder)


def tar(call: Call) -> Iterator[Outcome]:
    if call.arguments and not call.arguments[0].text.startswith("-"):
        dashed = [literal("-" + call.arguments[0].text), *call.arguments[1:]]
        call = Command(valued="-f -C --exclude").called(dashed, call.folder)
    packs = call.has("-c -r -u --create")
    yield from option("write" if packs else "read", "-f --file")(call)
    for word in call.values("-C --directory"):
        call.folder = joined(call.folder, word.text)
    if packs:
        yield from each("read", detail="copy")(call)
    elif call.has("-x --extract") and not call.has("-O"):
        yield from on_path("write", Word("*", call.written, True), call.folder, "unpack")


def sed(call: Call) -> Iterable[Outcome]:
    # On macOS, -i is followed by a suffix, most often the empty one.
    if call.has("-i") and call.operands and re.fullmatch(r"(?:\.(?:bak|backup|orig|old|tmp))?", call.operands[0].text):
        del call.operands[0]
    in_place = call.has("-i --in-place")
    return after_program("write" if in_place else "read", "-e -f --expression", "edit" if in_place else None)(call)


def git_push(call: Call) -> Iterator[Effect]:
    refs = [word.text[:1] for word in call.operands[1:]]
    detail = None
    if call.has("-f --force --mirror") or "+" in refs:
        detail = "forced"
    elif call.has("--force-with-lease"):
        detail = "forced with lease"
    elif call.has("-d --delete") or ":" in refs:
        detail = "deletes a branch"
    yield Effect("push", _git_host(call), " ".join(word.written for word in call.operands), detail)


def git_fetch(call: Call) -> Iterator[Effect]:
    if not (call.operands and call.operands[0].text.startswith((".", "/", "file:"))):
        yield Effect("network", _git_host(call), call.written, "fetch")


def _git_host(call: Call) -> str | None:
    return next((host_of(word.text) for word in call.operands[:1] if is_remote(word)), None)


def looks_like_file(word: Word) -> bool:
    """Without `--`, git looks on the disk whether a word is a revision or a file."""
    return bool(re.search(r"^\.|\.[A-Za-z]\w{0,5}$|/$|\*", word.text)) and not re.search(r"\.\.[^/]|\.x$", word.text)


def git_checkout(call: Call) -> Iterator[Outcome]:
    paths = call.values("--") or call.operands[1:]
    if not paths and call.operands and looks_like_file(call.operands[0]):
        paths = call.operands
    if paths and not call.has("-b -B --orphan"):
        detail = "conflict" if call.has("--ours --theirs") else "changes"
        yield from (effect for word in paths for effect in on_path("discard", word, call.folder, detail))
    else:
        yield from when("-f --force --discard-changes", here("discard", "changes"), here("checkout"))(call)
