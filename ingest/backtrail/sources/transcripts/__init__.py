"""Claude Code's transcripts, 1.0 to 2.1.358, and the other files in its home folder."""

from backtrail.parser import Parser, hookimpl, imported_on_use, sql_beside
from backtrail.sources.transcripts import claims, client_telemetry, notes, offers, prompt_history, requests, teams

TRANSCRIPTS = Parser(
    name="transcripts",
    version=3,
    claims=claims.CONVERSATIONS,
    home=claims.HOME,
    parse=imported_on_use(f"{__name__}.records:record_rows"),
    is_record=imported_on_use(f"{__name__}.records:is_transcript_record"),
    link=(imported_on_use(f"{__name__}.sidechains:name_inline_agents"), sql_beside(__file__, "links.sql")),
)

COMPANIONS = Parser(
    name="session-files",
    version=1,
    claims=(
        claims.AGENT_META,
        claims.TITLE,
        claims.SPILLED_RESULT,
        claims.SESSION_FILE,
        claims.MEMORY_FILE,
        claims.UPLOAD,
        claims.BACKUP,
        teams.INBOX,
    ),
    parse=imported_on_use(f"{__name__}.companions:companion_rows"),
)


@hookimpl
def backtrail_parsers() -> list[Parser]:
    # The transcripts' own parser is first, because it finds out whose file it is.
    return [
        TRANSCRIPTS,
        COMPANIONS,
        *(module.PARSER for module in (client_telemetry, notes, offers, prompt_history, requests)),
    ]
