"""OpenAI's Codex CLI: its rollouts, one file for each thread, and the two logs beside them."""

import os
from collections.abc import Iterator
from pathlib import Path

from backtrail.parser import Home, Parser, Root, Surroundings, hookimpl, imported_on_use
from backtrail.places import is_gone
from backtrail.sources.codex.claims import CODEX_HOME, HISTORY, NAMES, ROLLOUT, log_rows


def find_home(surroundings: Surroundings) -> Iterator[Root]:
    yield from (Root(CODEX_HOME, path) for path in surroundings.named.get(CODEX_HOME, ()))
    if surroundings.discover:
        own = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()
        if not is_gone(own):
            yield Root(CODEX_HOME, Path(os.path.realpath(own)))


@hookimpl
def backtrail_parsers() -> list[Parser]:
    resume = "With CODEX_HOME set to the folder that now holds it, resume it with: codex resume {session}"
    rollouts = Parser(
        name="codex-rollouts",
        version=1,
        claims=(ROLLOUT,),
        parse=imported_on_use(f"{__name__}.records:record_rows"),
        is_record=lambda value: "payload" in value and "timestamp" in value,
        link=(imported_on_use(f"{__name__}.links:link"),),
        find_roots=find_home,
        home=Home(
            CODEX_HOME,
            how_to_resume=resume,
            program="Codex",
            resume=("codex", "resume"),
            variable="CODEX_HOME",
            has_plain_names=True,
        ),
    )
    return [rollouts, Parser("codex-logs", 1, (HISTORY, NAMES), log_rows)]
