"""How calls to Backtrail's own MCP server are recognised, so that asking does not change the answer."""

SERVER_NAME = "backtrail"
OWN_TOOLS = f"mcp__{SERVER_NAME}__"
# For any table with a `tool` column.
IS_OWN_CALL = f"tool glob '{OWN_TOOLS}*'"
