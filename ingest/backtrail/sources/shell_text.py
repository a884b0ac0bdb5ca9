"""The two shell commands that show a file's text: `cat FILE`, and `cat > FILE` with a here-document."""

import posixpath
import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from backtrail.parser.file_facts import FileFact

_PLAIN_WORDS = ("word", "raw_string", "string")
# With no option but these, they print nothing unless they fail.
_SILENT = re.compile(r"(?:cd|mkdir|rm)(?: -[prfR]+)*(?: [^-\s][^\s$`]*)+")
_COMPLAINT = re.compile(r"(?i)no such file|permission denied|not permitted|read-only|a directory|no space|cannot")
_OPENING_LINES = 5


def shell_facts(command: str, printed: str, errors: str = "", is_all: bool = False) -> Iterator[FileFact]:
    """`is_all` says that the agent neither cut nor trimmed what was printed."""
    if "cat" not in command:
        return
    source = command.encode(errors="replace")
    top = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    if top.has_error:
        return
    statements = [one for statement in top.named_children for one in _in_turn(statement)]
    printing = [one for one in statements if not _is_silent(one)]
    parts = printing[0].children if len(printing) == 1 and printing[0].type == "command" else []
    if len(parts) == 2 and _text(parts[0]) == "cat" and parts[1].type in _PLAIN_WORDS and printed:
        lines = printed.split("\n")
        if is_all and statements[-1] == printing[0] and not any(map(_is_from_shell, lines[:_OPENING_LINES])):
            yield FileFact(None, found=printed)
        else:
            lacks = "the output of `cat`, which may be trimmed, cut, or mixed with the shell's messages"
            yield FileFact(None, found_lines=dict(enumerate(lines, 1)), lacks=lacks)
    # Only the last statement decides whether the call counts as failed.
    if _COMPLAINT.search(printed + errors):
        return
    for statement in top.named_children:
        if statement.type == "redirected_statement" and (fact := _here_document(statement, source, top)):
            yield fact
        elif re.search(r"\b(?:exit|exec|return|noclobber)\b|^set -\w*C", _text(statement).partition("\n")[0]):
            return


def _is_from_shell(line: str) -> bool:
    """A login shell's profile, or an earlier command, may complain before `cat` prints."""
    return bool(_COMPLAINT.search(line) or re.match(r"[^\s#]+: (?:line \d|warning|error|.*not found)|\S+:\d+: ", line))


def _in_turn(node: Node) -> list[Node]:
    """The commands of `a && b`, and any other statement as it is."""
    is_chain = node.type == "list" and node.children[1].type == "&&"
    return [one for child in node.named_children for one in _in_turn(child)] if is_chain else [node]


def _is_silent(node: Node) -> bool:
    return node.type == "comment" or (node.type == "command" and bool(_SILENT.fullmatch(_text(node))))


def _here_document(statement: Node, source: bytes, top: Node) -> FileFact | None:
    body, *redirects = statement.children
    *before, last = _in_turn(body)
    if _text(last) != "cat" or not all(map(_is_silent, before)):
        return None
    inner = [*redirects, *(child for one in redirects if one.type == "heredoc_redirect" for child in one.children)]
    by_kind = {node.type: node for node in inner}
    expected = ["<<", "file_redirect", "heredoc_body", "heredoc_end", "heredoc_redirect", "heredoc_start"]
    if sorted(node.type for node in inner) != expected or by_kind["file_redirect"].children[0].type != ">":
        return None
    mark, redirect, end = _text(by_kind["heredoc_start"]), by_kind["file_redirect"], by_kind["heredoc_end"].start_byte
    # The body's own node leaves out blank space at its start.
    text = source[source.index(b"\n", max(by_kind["heredoc_start"].end_byte, redirect.end_byte)) + 1 : end]
    # Without quotes around its end mark, the shell expands the text.
    is_plain = mark[0] in "'\"" and redirect.child_count == 2
    if not is_plain or source[end:].partition(b"\n")[0] != mark[1:-1].encode() or text[-1:] not in b"\n":
        return None
    # The file is told from the others by its name alone, since `cd` may have changed what its folder means.
    others = {_name(other) for other in _redirections(top) if other != redirect}
    name = _name(redirect)
    is_distinct = name and all(other and other.lower() != name.lower() for other in others)
    return FileFact(name, left=text.decode(), verbatim=True) if is_distinct or top.named_child_count == 1 else None


def _redirections(top: Node) -> Iterator[Node]:
    waiting = [top]
    while waiting:
        node = waiting.pop()
        waiting += node.named_children
        if node.type == "file_redirect":
            yield node


def _name(redirect: Node) -> str | None:
    """None if the shell would have to work it out."""
    name = posixpath.basename(_text(redirect.children[-1]).strip("'\""))
    return name if re.fullmatch(r"[\w .@+-]+", name) else None


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
