"""Sessions and hook events at chosen seconds."""

from datetime import timedelta

from backtrail.hooks import recorder
from support.homes import START
from support.recorded import payload


def at(transcript, second):
    """The transcript, with its next record due at that second."""
    transcript.clock = START + timedelta(seconds=second - 1)
    return transcript


def hook(home, second, event, session="s1", **fields):
    home.folder.state.mkdir(parents=True, exist_ok=True)
    moment = START + timedelta(seconds=second)
    recorder.record_hook(home.folder.state, payload(event, session, **fields), moment, "user:dev")


def hooked_call(home, transcript, second, tool="Bash"):
    """A call that takes a second, and that the recorder sees."""
    call = at(transcript, second).call(tool)
    about = {"session": transcript.session, "tool_name": tool, "tool_use_id": call}
    hook(home, second + 0.1, "PreToolUse", **about)
    hook(home, second + 0.9, "PostToolUse", duration_ms=800, **about)
    transcript.result(call)
    return call
