"""A Datasette plugin that knows nothing of Backtrail's code."""

import json

from datasette import Response, hookimpl
from markupsafe import Markup

COUNT = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 1500) select i from n"


@hookimpl
def render_cell(row, value, column, table, database):
    async def later():
        assert row[column] == value and row[0] == next(iter(row))
        return Markup("<mark>{} in {}.{}</mark>").format(value, database, table)

    return later if column == "tool" else "<i>text</i>" if column == "unsafe" else None


@hookimpl
def menu_links():
    return [{"href": "/-/guest", "label": "Guest <page>"}]


@hookimpl
def table_actions(table):
    return [{"href": "/-/guest", "label": f"Act on {table}"}]


@hookimpl
def database_actions(database):
    async def later():
        return [{"href": "/-/guest", "label": f"Act on {database}"}]

    return later


@hookimpl
def extra_body_script(database, table, columns):
    return f"window.told = {json.dumps([database, table, 'tool' in (columns or ())])}"


@hookimpl
def extra_css_urls():
    return ["/-/guest.css"]


@hookimpl
def extra_js_urls(request):
    if request and "_foreign" in request.args:
        # The same server under its other name is another origin.
        return [f"http://{request.host.replace('127.0.0.1', 'localhost')}/-/guest.js"]
    return [{"url": "/-/guest.js", "module": True}]


@hookimpl
def prepare_connection(conn):
    conn.create_function("shout", 1, str.upper)


@hookimpl
def canned_queries():
    return {
        "named_tool": {"title": "One tool", "sql": "select tool, shout(tool) loud from tool_calls where tool = :name"},
        "many": f"{COUNT} where :_now_epoch > 0 and :left_out = ''",
        "wipe": {"sql": "delete from tool_calls", "write": True},
        "private": "select 1",
        "tools": "select 'not the lens'",
    }


@hookimpl
def permission_allowed(action, resource):
    return False if (action, resource) == ("view-query", ("backtrail", "private")) else None


@hookimpl
def register_routes():
    async def own_page(datasette):
        answer = await datasette.client.get("/backtrail/sessions?since=2000-01-01")
        return Response.html(await datasette.render_template("error.html", {"error": f"Got {answer.status_code}"}))

    return [
        (r"^/-/guest$", own_page),
        (r"^/-/guest\.css$", lambda: Response("h1 { color: rgb(1, 2, 3) }", content_type="text/css")),
        (r"^/-/guest\.js$", lambda: Response("window.loaded = import.meta.url", content_type="text/javascript")),
    ]
