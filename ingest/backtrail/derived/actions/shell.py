"""What a command line does, read from its syntax tree. Nothing is run."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import product
from math import prod

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from backtrail.derived.actions.commands import COMMANDS, PREFIXES, UNLISTED
from backtrail.derived.actions.places import SUBSTITUTED_FILE, UNKNOWN, Effect, Word, joined, on_path
from backtrail.derived.actions.rules import Prints, Runs, Script
from backtrail.masking.rule import MARKER

# Past these limits the rest of a command line is opaque.
_MOST_STEPS, _MOST_DEPTH, _MOST_CHARS = 5000, 100, 1_000_000
# A loop over more words is followed once, for an unknown word.
_MOST_ROUNDS = 50
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_PROGRAM = re.compile(r"(?:(?:.*/)?(?:s?bin|Scripts)/)?(.*?)(?:(?<=python3)\.\d+)?(?:\.exe)?", re.DOTALL)
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/.*")
_TEMPORARY = f"/tmp/{UNKNOWN}"
_PRINTS_NOTHING = re.compile(r"(?::|true|echo(?: -n)?|printf|cat /dev/null)? ?")
_BRANCHES = ("if_statement", "case_statement")
# A secret's marker must stay one plain word, as the secret was.
_HIDE, _SHOW = str.maketrans("[ ]", "\ue000\ue001\ue002"), str.maketrans("\ue000\ue001\ue002", "[ ]")


class _TooLong(Exception):
    pass


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def shell_effects(command: str | Sequence[str], folder: str, home: str) -> list[Effect]:
    """`command` is shell code, or a program and its arguments."""
    is_short = isinstance(command, str) and len(command) < 200
    return list((_remembered if is_short else _effects)(command, folder, home))


def _effects(command: str | Sequence[str], folder: str, home: str) -> list[Effect]:
    shell = _Shell(folder, home)
    try:
        if isinstance(command, str):
            shell.script(re.sub(MARKER, lambda marker: marker[0].translate(_HIDE), command))
        else:
            shell.run([Word(text, text) for text in command])
    except (_TooLong, RecursionError):
        shell.effects.append(Effect("opaque", detail="too long"))
    effects = list(dict.fromkeys(shell.effects))
    if "[masked" in command:
        return [Effect._make(part and part.translate(_SHOW) for part in effect) for effect in effects]
    return effects


# An agent runs the same few commands again and again.
_remembered: Callable[..., list[Effect]] = lru_cache(maxsize=2048)(_effects)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


class _Shell:
    def __init__(self, folder: str, home: str) -> None:
        self.folder = folder
        self.variables = {"HOME": home, "USERPROFILE": home, "TMPDIR": _TEMPORARY, "TEMP": _TEMPORARY}
        self.functions: dict[str, Node] = {}
        self.pushed: list[str] = []
        self.effects: list[Effect] = []
        # What the latest command printed, where that is known.
        self.printed: Sequence[Word] = ()
        self.steps = self.depth = 0

    def script(self, code: str) -> None:
        if len(code) > _MOST_CHARS:
            raise _TooLong
        root = _parser().parse(code.replace(UNKNOWN, "${_}").encode(errors="replace")).root_node
        self.walk(root)
        if root.has_error:
            self.effects.append(Effect("opaque", None, code.replace(UNKNOWN, "*"), "not parsed"))

    @contextmanager
    def subshell(self) -> Iterator[None]:
        folder, variables = self.folder, dict(self.variables)
        yield
        self.folder, self.variables = folder, variables

    def walk(self, node: Node, piped: Sequence[Word] = (), redirects: Sequence[Node] = ()) -> None:
        """The grammar hangs the redirections of `a && b > file` on the whole list. They are handed down to `b`."""
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise _TooLong
        kind, children = node.type, node.named_children
        if kind == "command":
            self.command(children, piped, redirects)
        elif kind == "redirected_statement" and (body := node.child_by_field_name("body")):
            self.walk(body, piped, [*(child for child in children if child != body), *redirects])
        elif kind == "list" and children:
            for child in children[:-1]:
                self.walk(child, piped)
            start = len(self.effects)
            self.walk(children[-1], (), redirects)
            if any(child.type == "||" for child in node.children) or _ends_in_test(children[0]):
                self.doubt_copies(start)
        elif kind in _BRANCHES and not redirects:
            start = len(self.effects)
            for child in children:
                self.walk(child)
            self.doubt_copies(start)
        elif kind == "pipeline":
            start = len(self.effects)
            for child in children:
                fed = len(self.effects)
                with self.subshell():
                    self.walk(child, piped, redirects if child == children[-1] else ())
                self.mark_uploads(start, fed, ("send", "publish"))
                piped = self.printed
        elif kind.endswith("_redirect") or redirects:
            start = len(self.effects)
            for redirect in redirects or [node]:
                self.redirect(redirect)
            if redirects:
                self.walk(node)
            elif node.parent and node.parent.type == "redirected_statement":
                self.effects[start:] = map(_emptying, self.effects[start:])
            self.after_heredocs(redirects, ())
        elif kind == "subshell" or kind in _SUBSTITUTIONS:
            with self.subshell():
                for child in children:
                    self.walk(child)
        elif kind == "variable_assignment":
            value = self.words(children[1]) if len(children) > 1 else [Word("", "")]
            is_plain = len(value) == 1 and node.children[1].type == "="
            self.variables[_text(children[0])] = value[0].text if is_plain else UNKNOWN
        elif kind == "for_statement":
            self.loop(node)
        elif kind == "function_definition" and len(children) > 1:
            self.functions[_text(children[0])] = children[1]
        else:
            for child in children:
                self.walk(child)

    def loop(self, node: Node) -> None:
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        values = [word for value in node.children_by_field_name("value") for word in self.words(value)]
        texts = [re.sub(r"[*?]", UNKNOWN, word.text) if word.has_wildcard else word.text for word in values]
        for text in texts if 0 < len(texts) <= _MOST_ROUNDS else [UNKNOWN]:
            if name and body:
                self.variables[_text(name)] = text
                self.walk(body)

    def command(self, children: list[Node], piped: Sequence[Word], redirects: Sequence[Node]) -> None:
        words: list[Word] = []
        first = len(self.effects)
        for child in children:
            if child.type == "variable_assignment":
                with self.subshell():
                    self.walk(child)
            elif child.type.endswith("_redirect"):
                redirects = [*redirects, child]
            else:
                words += self.words(child.children[0] if child.type == "command_name" else child)
        start = len(self.effects)
        for redirect in redirects:
            more, given = self.redirect(redirect)
            words += more
            piped = given or piped
        # What a command writes comes after what it reads.
        written = [effect for effect in self.effects[start:] if effect.kind != "read"]
        self.effects[start:] = [effect for effect in self.effects[start:] if effect.kind == "read"]
        fed = len(self.effects)
        self.run(words, piped)
        # `sort a > a` empties the file before it is read.
        inputs = {one.target for one in self.effects[start:] if one.kind == "read" and one.detail != "from git"}
        is_silent = len(words) < 4 and _PRINTS_NOTHING.fullmatch(" ".join(word.text for word in words))
        self.effects += [_emptying(one) if is_silent or one.target in inputs - {None} else one for one in written]
        self.mark_uploads(first, len(self.effects) - 1 if written and written[-1].kind == "network" else fed)
        self.after_heredocs(redirects, piped if len(words) == 1 and words[0].text == "cat" else ())

    def doubt_copies(self, start: int) -> None:
        """After `[ -f a ] || cp b a`, nothing says that a holds the text of b."""
        self.effects[start:] = [
            one._replace(destination=None) if one.kind == "read" else one for one in self.effects[start:]
        ]

    def mark_uploads(self, start: int, end: int, details: Sequence[str] = ("send", "publish", "fetch")) -> None:
        """What was read between these effects is the input of those after them. It is sent if they use the network."""
        if any(effect.kind == "network" and effect.detail in details for effect in self.effects[end:]):
            for at in range(start, end):
                if self.effects[at].kind == "read":
                    self.effects[at] = self.effects[at]._replace(detail="upload")

    def redirect(self, node: Node) -> tuple[list[Word], list[Word]]:
        """Gives the command's arguments that stand after it, and the text that it feeds to the command."""
        if node.type == "herestring_redirect":
            return [], self.words(node.named_children[-1])
        if node.type == "heredoc_redirect":
            body = []
            for child in node.named_children:
                if child.type == "file_redirect":
                    self.redirect(child)
                elif child.type == "heredoc_body":
                    self.walk(child)
                    body.append(Word(_text(child), "(a here-document)"))
            return [word for child in node.children_by_field_name("argument") for word in self.words(child)], body
        words = [word for child in node.children_by_field_name("destination") for word in self.words(child)]
        operator = next((child.type for child in node.children if not child.is_named), "")
        if words and not (operator.endswith("&") and words[0].text.isdigit()):
            if socket := _SOCKET.fullmatch(words[0].text):
                host = None if UNKNOWN in socket[1] else socket[1]
                effects = [Effect("network", host, words[0].written, "send")]
            else:
                kind, detail = "read" if "<" in operator else "write", "append" if ">>" in operator else None
                effects = on_path(kind, words[0], self.folder, detail)
            self.effects += [effect._replace(command=operator) for effect in effects]
        return words[1:], []

    def after_heredocs(self, redirects: Sequence[Node], printed: Sequence[Word]) -> None:
        """In `cat <<END | sh`, the grammar puts the rest of the line inside the here-document's node."""
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                for child in redirect.named_children:
                    if child.type == "pipeline" or child == redirect.child_by_field_name("right"):
                        self.walk(child, printed if child.type == "pipeline" else ())

    def run(self, words: Sequence[Word], piped: Sequence[Word] = ()) -> None:
        self.printed = ()
        if not words:
            return
        self.depth += 1
        if self.depth > _MOST_DEPTH or len(self.effects) > _MOST_STEPS:
            raise _TooLong
        found = _PROGRAM.fullmatch(words[0].text)
        program = found[1] if found and UNKNOWN not in found[1] else words[0].written
        if program in self.functions:
            self.variables.update((str(number), word.text) for number, word in enumerate(words[1:], 1))
            self.walk(self.functions[program])
        elif program in ("cd", "pushd", "popd"):
            self.change_folder(program, [word for word in words[1:] if word.text not in ("--", "-P", "-L")])
        else:
            self.look_up(program, words[1:], piped)
        self.depth -= 1

    def change_folder(self, program: str, words: Sequence[Word]) -> None:
        if program == "popd":
            goal = self.pushed.pop() if self.pushed else UNKNOWN
        elif not words:
            goal = self.variables["HOME"]
        else:
            goal = self.variables.get("OLDPWD", UNKNOWN) if words[0].text == "-" else words[0].text
            goal = re.sub(r"[*?]", UNKNOWN, goal)
        if program == "pushd":
            self.pushed.append(self.folder)
        self.variables["OLDPWD"], self.folder = self.folder, joined(self.folder, goal)

    def look_up(self, program: str, arguments: Sequence[Word], piped: Sequence[Word]) -> None:
        texts = [word.text for word in arguments[:3]]
        if "/" not in program and ("--help" in texts[-1:] or texts == ["--version"]):
            return
        name: tuple[str, ...] = (program,)
        best = name, arguments, self.folder
        folder = self.folder
        while name in PREFIXES:
            outer = COMMANDS.get(name, UNLISTED)
            before = outer.called(arguments, folder, until_operand=True)
            if outer.leading:
                self.effects += [one._replace(command=program) for one in outer.leading(before) if type(one) is Effect]
            if not before.operands:
                break
            name, arguments, folder = (*name, before.operands[0].text), before.operands[1:], before.folder
            if name in COMMANDS:
                best = name, arguments, folder
        name, arguments, folder = best
        command = COMMANDS.get(name, UNLISTED)
        call = command.called(arguments, folder)
        call.piped, call.home = piped, self.variables["HOME"]
        for outcome in [outcome for rule in command.rules for outcome in rule(call)]:
            if isinstance(outcome, Prints):
                self.printed = outcome.words
            elif isinstance(outcome, Runs | Script):
                with self.subshell():
                    self.folder = call.folder
                    if isinstance(outcome, Runs):
                        self.run(outcome.words, piped)
                    else:
                        self.script(outcome.code.text)
            else:
                self.effects.append(outcome._replace(command=" ".join(name)))

    def words(self, node: Node) -> list[Word]:
        """The arguments that a piece of a command line turns into."""
        written = _text(node)
        if node.type == "word" and "\\" not in written and "~" not in written:
            return [Word(written, written, "*" in written or "?" in written)]
        parts = node.children if node.type == "concatenation" else [node]
        text = "".join(map(self.value, parts))
        bare = "".join(_text(part) for part in parts if part.type == "word")
        if written.startswith("~"):
            user, slash, rest = text.partition("/")
            text = (self.variables["HOME"] if user == "~" else UNKNOWN) + slash + rest
        has_wildcard = bool(re.search(r"(?<!\\)[*?\[]", bare))
        if node.type in ("simple_expansion", "expansion"):
            return [Word(each, written, "*" in each) for each in text.split()]
        pieces = _BRACES.split(text) if "{" in bare and "," in bare else [text]
        if prod(piece.count(",") + 1 for piece in pieces[1::2]) > _MOST_STEPS:
            raise _TooLong
        choices = product(*(piece.split(",") if at % 2 else [piece] for at, piece in enumerate(pieces)))
        return [Word("".join(choice), written, has_wildcard) for choice in choices]

    def value(self, node: Node) -> str:
        kind, text = node.type, _text(node)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "string":
            data, value, at = node.text or b"", "", 1
            for child in node.named_children:
                if child.type != "string_content":
                    # The grammar counts the spaces before an expansion as part of it.
                    start = child.end_byte - len((child.text or b"").lstrip()) - node.start_byte
                    value += _unquoted(data[at:start]) + self.value(child)
                    at = child.end_byte - node.start_byte
            return value + _unquoted(data[at:-1])
        if kind in ("word", "number") or not node.is_named:
            return text if re.match(r"[A-Za-z]:\\", text) else re.sub(r"\\(.)", r"\1", text)
        if kind in ("simple_expansion", "expansion") and (name := re.fullmatch(r"\s*\$\{?(\w+)(?::\?.*)?\}?", text)):
            known = self.folder if name[1] == "PWD" else self.variables.get(name[1], UNKNOWN)
            if len(known) > _MOST_CHARS:
                raise _TooLong
            return known
        self.walk(node)
        if kind == "process_substitution":
            return SUBSTITUTED_FILE
        inner = [command.children[0].text for command in node.named_children if command.type == "command"]
        return self.folder if inner == [b"pwd"] else _TEMPORARY if inner == [b"mktemp"] else UNKNOWN


def _ends_in_test(node: Node) -> bool:
    while node.type in ("list", "negated_command") and node.named_children:
        node = node.named_children[-1]
    return node.type == "test_command" or _text(node).startswith("test ")


def _emptying(effect: Effect) -> Effect:
    return effect._replace(detail="truncate") if effect.kind == "write" and not effect.detail else effect


def _unquoted(data: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", data.decode(errors="replace"))
