"""Reading a lens's rows, and planting what lenses look for."""


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def says(report, words):
    return any(words in gap.text for gap in report.not_measured)


def usage(read=0, written=0, *, fresh=0, output=0, hour=0, **more):
    """Options for `Transcript.answer`. `hour` is the part of `written` that is cached for an hour."""
    tiers = {"ephemeral_5m_input_tokens": written - hour, "ephemeral_1h_input_tokens": hour}
    counts = {
        "input_tokens": fresh,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": tiers,
    }
    return {"message": {"usage": counts | more.pop("counts", {}), **more}}


def send(transcript, messages=("m1",), system="Be brief.", tools=None, **params):
    """Records a request and its shape, and returns the options that tie an answer to it."""
    listed = [{"name": name, "description": text} for name, text in (tools or {}).items()]
    shape_hash = f"shape of {system} {listed}"
    transcript.wait(seconds=1)
    stamp = {"timestamp": transcript.clock.isoformat(), "version": transcript.version}
    shape = {"system": [{"type": "text", "text": system}], "tools": listed}
    transcript.state("api-request-shape", shapeHash=shape_hash, shape=shape, **stamp)
    request = {"id": transcript.new_id("request"), "shapeHash": shape_hash, "keep": 0, "tail": list(messages)}
    transcript.state(
        "api-request", **request, **stamp, querySource="sdk", params={"model": "claude-sonnet-4-5", **params}
    )
    return {"requestRef": request["id"]}


def compact(transcript, summary, **metadata):
    transcript.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", **metadata})
    transcript.prompt(summary, isCompactSummary=True)


def spawn(parent, agent, agent_type="Explore", **given):
    """Starts `agent`, a Transcript, at the parent's time. Returns the id of the spawning call."""
    call = parent.call(
        "Agent", {"subagent_type": agent_type, "description": f"task of {agent.agent}", **given}, **usage()
    )
    agent.clock = parent.clock
    agent.prompt(f"Work, {agent.agent}.")
    return call


def report_back(parent, call, agent, text="Done.", is_error=False, status="completed"):
    parent.clock = max(parent.clock, agent.clock)
    parent.result(call, text, is_error, toolUseResult={"agentId": agent.agent, "status": status})
