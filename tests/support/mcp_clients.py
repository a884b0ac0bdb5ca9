"""Asking the MCP server through the SDK's own client."""

import asyncio
import json

from mcp import Client

from datasette_backtrail.mcp_shim.server import create_server


def converse(server, *calls, **options):
    """The tools offered, and the result of each `(name, arguments)`."""

    async def talk():
        async with Client(server, **options) as client:
            offered = (await client.list_tools()).tools
            return offered, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(talk())


def text_of(result):
    (block,) = result.content
    return block.text


class Asker:
    """A server in this process, for a session in `project`; with None, for all projects."""

    def __init__(self, folder, project):
        self.server = create_server(folder, project, lambda: None)

    def results(self, *calls):
        return converse(self.server, *calls)[1]

    def text(self, tool, /, **arguments):
        (result,) = self.results((tool, arguments))
        assert not result.is_error, text_of(result)
        assert len(text_of(result)) < 40_000
        return text_of(result)

    def __call__(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def rows(self, tool, /, **arguments):
        return self(tool, **arguments)["data"]["rows"]

    def refusal(self, tool, /, **arguments):
        (result,) = self.results((tool, arguments))
        assert result.is_error, text_of(result)
        return text_of(result)
