"""Listings as Claude Code writes them, added to a `Transcript`."""


def list_skills(transcript, *lines, withheld=(), names=None):
    """Each line is an entry without its dash. `withheld` are the names that a Mod filtered out."""
    content = "\n".join(f"- {line}" for line in lines)
    names = names or [line.split(": ")[0].split(" (")[0] for line in lines]
    heading = "The following skills are available for use with the Skill tool:"
    rendered = f"<system-reminder>\n{heading}\n\n{content}\n</system-reminder>"
    record = transcript.attach("skill_listing", rendered, content=content, names=[*names, *withheld])
    if withheld:
        record["textRewritten"] = {"by": "prompt.attachment"}
    return record


def list_agents(transcript, *names, built_in=()):
    lines = [f"- {name}: Helps." for name in names]
    rendered = "Available agent types for the Agent tool:\n" + "\n".join(lines)
    return transcript.attach("agent_listing_delta", rendered, addedTypes=names, addedLines=lines, builtInTypes=built_in)


def list_deferred_tools(transcript, *names, withheld=()):
    rendered = "The following deferred tools are now available:\n" + "\n".join(names)
    every = [*names, *withheld]
    return transcript.attach("deferred_tools_delta", rendered, addedNames=every, addedLines=every)


def list_instructions(transcript, files):
    """`files` maps a path to its type, such as User or Project."""
    rendered = "\n".join(f"Contents of {path} (instructions):\n\nBe brief." for path in files)
    files = [{"path": str(path), "type": kind, "content": "Be brief."} for path, kind in files.items()]
    return transcript.attach("instructions", rendered, files=files)


def load_tools(transcript, *tools):
    timestamp = transcript.records[-1]["timestamp"]
    return transcript.state("api-request-shape", timestamp=timestamp, shapeHash="0" * 64, shape={"tools": list(tools)})
