"""What the lenses share: prices, and figures that span records, worked out for one session at a time."""

from importlib.metadata import version

from backtrail.parser import Parser, Table, hookimpl, imported_on_use, sql_beside
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT


@hookimpl
def backtrail_parsers() -> list[Parser]:
    schema = "".join(sql_beside(__file__, f"schema_{name}.sql") for name in ("costs", "conversations", "actions"))
    analyses = Parser(
        name="analyses",
        version=1,
        claims=(TRANSCRIPT, SUBAGENT),
        parse=imported_on_use(f"{__name__}.patches:patch_rows"),
        record_types=("user",),
        # As part of the schema, a new price list has the index rebuilt.
        schema=schema.replace("PRICE_LIST", f"genai-prices {version('genai-prices')}"),
        tables=(Table("patches", ("tool_use_id",)),),
        settle=(
            imported_on_use(f"{__name__}.prices:settle_prices"),
            sql_beside(__file__, "settle_costs.sql"),
            imported_on_use(f"{__name__}.client_costs:settle_client_costs"),
            imported_on_use(f"{__name__}.conversations:settle_conversations"),
            imported_on_use(f"{__name__}.upgrade_diffs:settle_upgrade_diffs"),
            imported_on_use(f"{__name__}.agent_tree:settle_agent_tree"),
            imported_on_use(f"{__name__}.compactions:settle_compactions"),
            *(sql_beside(__file__, f"settle_{name}.sql") for name in ("misses", "hooks", "bypasses")),
        ),
        settle_order=8,
    )
    return [analyses]
