"""The two shell commands that show a file's text: `cat FILE`, and `cat > FILE` with a here-document."""

from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from backtrail.parser import Fields
from backtrail.parser.file_facts import FileFact

_PLAIN_WORDS = ("word", "raw_string", "string")


def shell_facts(command: str, output: Fields) -> Iterator[FileFact]:
    """Only where that is the whole command: whatever else ran may have printed or written too."""
    if not command.lstrip().startswith("cat"):
        return
    source = command.encode(errors="replace")
    top = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    if top.has_error or top.child_count != 1:
        return
    parts = top.children[0].children
    kinds = [part.type for part in parts]
    if _text(parts[0]) != "cat":
        return
    if len(parts) == 2 and kinds[1] in _PLAIN_WORDS and (printed := output.text("stdout")):
        lacks = "the output of `cat`, which loses blank space at its ends and is cut if long"
        yield FileFact(None, found_lines=dict(enumerate(printed.split("\n"), 1)), lacks=lacks)
    elif kinds[0] == "command" and "heredoc_redirect" in kinds:
        inner = [*parts[1:], *parts[kinds.index("heredoc_redirect")].children]
        by_kind = {node.type: node for node in inner}
        expected = ["<<", "file_redirect", "heredoc_body", "heredoc_end", "heredoc_redirect", "heredoc_start"]
        if sorted(node.type for node in inner) != expected or by_kind["file_redirect"].children[0].type != ">":
            return
        # Without quotes around its end mark, the shell expands the text.
        if _text(by_kind["heredoc_start"])[0] in "'\"":
            # The body's own node leaves out blank space at its start.
            opening_end = max(by_kind["heredoc_start"].end_byte, by_kind["file_redirect"].end_byte)
            body = source[source.index(b"\n", opening_end) + 1 : by_kind["heredoc_end"].start_byte]
            is_closed = (
                source[by_kind["heredoc_end"].start_byte :].strip() == _text(by_kind["heredoc_start"])[1:-1].encode()
            )
            if is_closed and body[-1:] in b"\n":
                yield FileFact(None, left=body.decode(), verbatim=True)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
