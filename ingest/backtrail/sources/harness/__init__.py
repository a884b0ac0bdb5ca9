"""What the tools around an agent write: a harness's books and skill chains, our recorder's log, and neo's."""

from backtrail.parser import Parser, hookimpl
from backtrail.sources.harness import neo, skill_chains, telemetry, trace


@hookimpl
def backtrail_parsers() -> list[Parser]:
    return [module.PARSER for module in (neo, skill_chains, telemetry, trace)]
