import ast
from pathlib import Path

import datasette_backtrail

DOCUMENTED = {
    *("datasette.Forbidden", "datasette.NotFound", "datasette.Request", "datasette.Response"),
    *("datasette.app.Datasette", "datasette.filters.FilterArguments"),
    *("datasette.utils.tilde_decode", "datasette.utils.tilde_encode"),
}


def test_one_module_imports_what_datasette_does_not_document():
    importers = {
        path.name
        for path in Path(datasette_backtrail.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names)
        if name.split(".")[0] == "datasette" and name not in DOCUMENTED
    }
    assert importers == {"datasette_internals.py"}
