import json
import math
import sys
from typing import Any

import click

from backtrail.errors import BacktrailError


class NeverBlocks(click.Command):
    """Click exits 2 on a usage error. In a hook, that code would block the tool call."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.ClickException(f"{error.format_message()} See `backtrail record --help`.") from error


@click.command("record", cls=NeverBlocks)
@click.argument("event")
@click.option("--hook", required=True, help="The name of your gate.")
@click.option("--session", envvar=["HARNESS_SESSION_ID", "CLAUDE_CODE_SESSION_ID"], help="The session's id.")
@click.option("--tool", help="The tool that was judged.")
@click.option("--target", help="The stage, path or plan that was judged.")
@click.option("--status", help="Such as PASS, BLOCKED or ADVISORY.")
@click.option("--exit", type=click.IntRange(0, 255), help="Your gate's exit code.")
@click.option("--dur-ms", type=click.FloatRange(0), help="How long your gate took.")
@click.option("--note", help="The reason. It is kept for good, as written.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Take session, tool and hash from a hook payload on stdin.")
def command(event: str, hook: str, session: str | None, from_stdin: bool, **fields: Any) -> None:
    """Log a decision that a hook of your own made.

    EVENT is a name such as gate_pass, gate_block or gate_advisory. It goes into the trace book, the log that `verify`
    checks, and the `gates` lens counts it.

    Example: backtrail record gate_block --hook no-force-push --note "main is protected"
    """
    from backtrail.hooks import recorder
    from backtrail.places import DataFolder

    if not (event.strip() and hook.strip()):
        raise BacktrailError("The event and the hook each need a name.")
    if not math.isfinite(fields["dur_ms"] or 0):
        raise BacktrailError("--dur-ms must be a finite number.")
    if recorder.disabled():
        return
    seen: dict[str, Any] = {}
    if from_stdin:
        payload = _read_payload()
        seen, session = recorder.describe(payload), str(payload.get("session_id") or "") or session
    for name in ("tool", "target", "tool_use_id", "payload_hash"):
        fields[name] = fields.get(name) or seen.get(name)
    folder = DataFolder.default()
    try:
        folder.create()
        actor = recorder.current_actor(seen.get("agent_type"))
        recorder.record_trace(folder.state, hook, event, session, actor=actor, **fields)
    except OSError as error:
        raise BacktrailError(f"Cannot write to {folder.state}: {error.strerror}.") from error


def _read_payload() -> dict[str, Any]:
    try:
        payload = json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError) as error:
        raise BacktrailError(f"Standard input is not a hook payload: {error}.") from error
    if not isinstance(payload, dict):
        raise BacktrailError("Standard input is not a hook payload: it is not a JSON object.")
    return payload
