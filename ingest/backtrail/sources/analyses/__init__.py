"""What the lenses share: prices, and figures that span records, worked out for one session at a time."""

from importlib.metadata import version

from backtrail.parser import Parser, Table, hookimpl, sql_beside
from backtrail.sources.analyses.agent_tree import settle_agent_tree
from backtrail.sources.analyses.client_costs import settle_client_costs
from backtrail.sources.analyses.compactions import settle_compactions
from backtrail.sources.analyses.conversations import settle_conversations
from backtrail.sources.analyses.patches import patch_rows
from backtrail.sources.analyses.prices import settle_prices
from backtrail.sources.analyses.upgrade_diffs import settle_upgrade_diffs
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT


@hookimpl
def backtrail_parsers() -> list[Parser]:
    schema = "".join(sql_beside(__file__, f"schema_{name}.sql") for name in ("costs", "conversations", "actions"))
    analyses = Parser(
        name="analyses",
        version=1,
        claims=(TRANSCRIPT, SUBAGENT),
        parse=patch_rows,
        # As part of the schema, a new price list has the index rebuilt.
        schema=schema.replace("PRICE_LIST", f"genai-prices {version('genai-prices')}"),
        tables=(Table("patches", ("tool_use_id",)),),
        settle=(
            settle_prices,
            sql_beside(__file__, "settle_costs.sql"),
            settle_client_costs,
            settle_conversations,
            settle_upgrade_diffs,
            settle_agent_tree,
            settle_compactions,
            *(sql_beside(__file__, f"settle_{name}.sql") for name in ("misses", "hooks", "bypasses")),
        ),
        settle_order=8,
    )
    return [analyses]
