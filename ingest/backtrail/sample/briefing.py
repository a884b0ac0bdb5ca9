"""What the harness tells the model unasked: the system prompt, the tools, listings and instruction files."""

from backtrail.sample.conversation import Conversation
from backtrail.sample.story import CLAUDE_HOME, Json, Script
from backtrail.sample.wire import text_block


def shape_for(harness: Json, script: Script, agent_type: str = "") -> Json:
    release = script.release
    if agent_type:
        agent = harness["agents"][agent_type]
        prompt, names = agent["prompt"], agent.get("tools", release["tools"])
    else:
        prompt, names = "\n".join(harness["prompt_sections"][name] for name in release["prompt"]), release["tools"]
    return {
        "system": [text_block(harness["identity"]), text_block(prompt)],
        "tools": [tool_schema(name, harness["tools"][name] | release["reworded"].get(name, {})) for name in names],
    }


def tool_schema(name: str, tool: Json) -> Json:
    properties = {key: {"type": kind, "description": text} for key, (kind, text) in tool["input"].items()}
    schema = {"type": "object", "properties": properties, "required": tool["required"], "additionalProperties": False}
    return {"name": name, "description": tool["description"], "input_schema": schema}


def brief(conversation: Conversation) -> None:
    """The attachments that open a conversation, and open it again after a compaction."""
    cwd = conversation.project.cwd
    conversation.attach(
        "environment",
        f"# Environment\n- Working directory: {cwd}\n- Git repository: yes\n- Platform: linux\n- Shell: bash",
        snapshot={"workingDirectory": cwd, "isGitRepo": True, "platform": "linux", "shell": "bash"},
    )
    if not conversation.transcript.agent_id:
        list_tools(conversation)
        list_agents(conversation)
        list_skills(conversation)
    load_instructions(conversation)
    today = conversation.transcript.clock.date().isoformat()
    conversation.attach("date", f"The date is {today}.", date=today)


def list_tools(conversation: Conversation) -> None:
    harness = conversation.home.harness
    names = [name for name in harness["tools"] if name not in conversation.script.release["tools"]]
    text = "These tools are deferred. Load one with ToolSearch before calling it:\n" + "\n".join(names)
    conversation.attach("deferred_tools_delta", text, addedNames=names, addedLines=names, removedNames=[])
    servers = harness["mcp_servers"]
    blocks = [f"## {name}\n{instructions.strip()}" for name, instructions in servers.items()]
    text = "# MCP Server Instructions\n\n" + "\n\n".join(blocks)
    conversation.attach("mcp_instructions_delta", text, addedNames=list(servers), addedBlocks=blocks, removedNames=[])


def list_agents(conversation: Conversation) -> None:
    agents = offered(conversation, "agents")
    lines = [
        f"- {name}: {agent['description']} (Tools: {', '.join(agent.get('tools', ['*']))})"
        for name, agent in agents.items()
    ]
    conversation.attach(
        "agent_listing_delta",
        "Available agent types for the Agent tool:\n" + "\n".join(lines),
        addedTypes=list(agents),
        addedLines=lines,
        builtInTypes=[name for name, agent in agents.items() if agent.get("built_in")],
        removedTypes=[],
        isInitial=True,
    )


def list_skills(conversation: Conversation) -> None:
    content = "\n".join(f"- {name}: {skill['description']}" for name, skill in offered(conversation, "skills").items())
    names = list(conversation.home.harness["skills"])  # a Mod filters the text, and leaves the names as they were
    text = f"The following skills are available for use with the Skill tool:\n\n{content}"
    conversation.attach("skill_listing", text, content=content, skillCount=len(names), isInitial=True, names=names)


def offered(conversation: Conversation, category: str) -> Json:
    harness = conversation.home.harness
    everything: Json = harness[category]
    profile = conversation.script.options.get("scoped_by")
    if not profile:
        return everything
    return {name: everything[name] for name in harness["profiles"][profile][category]["allow"]}


def load_instructions(conversation: Conversation) -> None:
    project = conversation.project
    files = [
        {"path": f"{CLAUDE_HOME}/CLAUDE.md", "type": "User", "content": conversation.home.harness["instructions"]},
        {"path": f"{project.cwd}/CLAUDE.md", "type": "Project", "content": project.files["CLAUDE.md"]},
    ]
    if "MEMORY.md" in project.memory:
        path = f"{CLAUDE_HOME}/projects/{project.slug}/memory/MEMORY.md"
        files.append({"path": path, "type": "AutoMem", "content": project.memory["MEMORY.md"]})
    contents = "\n".join(f"Contents of {file['path']}:\n\n{file['content']}" for file in files)
    conversation.attach("instructions", f"Follow these instructions from the user.\n\n{contents}", "user", files=files)
