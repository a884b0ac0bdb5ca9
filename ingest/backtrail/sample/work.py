"""The model's side of the story: its answers, its tool calls and the subagents that it starts."""

from typing import Any

from backtrail.sample.briefing import brief, shape_for
from backtrail.sample.conversation import Conversation
from backtrail.sample.hooks import run_hooks
from backtrail.sample.story import CLAUDE_HOME, Json
from backtrail.sample.tools import TOOLS, Outcome, refusal, scripted, tool_input, tool_name
from backtrail.sample.transcript import Transcript
from backtrail.sample.wire import Wire, text_block


class Worker:
    def __init__(self, conversation: Conversation, depth: int = 0) -> None:
        self.conversation = conversation
        self.transcript = conversation.transcript
        self.depth = depth
        self.tool_calls = 0
        self.in_background: list[tuple[str, Json, Worker]] = []

    def play(self, step: Json) -> None:
        """One step is one API call, made `times` times."""
        conversation = self.conversation
        conversation.retry(step.get("overloaded", 0))
        if "fail" in step:
            conversation.fail(**step["fail"])
            return
        for _ in range(step.get("times", 1)):
            self.respond(step)
            if nudge := step.get("nudge"):
                conversation.attach("silent_turn_reminder", nudge, text=nudge)

    def respond(self, step: Json) -> None:
        conversation, transcript = self.conversation, self.transcript
        calls = step.get("calls", [step] if tool_name(step) else [])
        uses = [
            {
                "type": "tool_use",
                "id": transcript.new_id("toolu_01"),
                "name": tool_name(call),
                "input": tool_input(conversation, call),
            }
            for call in calls
        ]
        blocks = []
        if "think" in step:
            blocks.append({"type": "thinking", "thinking": step["think"], "signature": transcript.new_id("", 64)})
        if "say" in step:
            blocks.append(text_block(step["say"].rstrip()))
        message_id, lines = conversation.answer(blocks + uses, step.get("served_by", ""), step.get("cut_off", False))
        if step.get("cut_off"):
            conversation.add_user([text_block("[Request interrupted by user]")], interruptedMessageId=message_id)
        self.run_tools(list(zip(calls, uses, lines[len(blocks) :], strict=True)))

    def run_tools(self, calls: list[tuple[Json, Json, str]]) -> None:
        """Run the calls of one answer side by side; each result is written when its call ends."""
        conversation, transcript = self.conversation, self.transcript
        start = transcript.clock
        finished = []
        for call, use, line in calls:
            transcript.clock = start
            outcome = self.run_tool(call, use)
            finished.append((transcript.clock, call, use, line, outcome))
        for end, call, use, line, outcome in sorted(finished, key=lambda run: run[0]):
            transcript.clock = end
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": outcome.content}
            conversation.add_user(
                [result | {"is_error": outcome.is_error}],
                toolUseResult=outcome.details,
                sourceToolAssistantUUID=line,
                **(outcome.fields or {"permissionDecision": self.approval(call)}),
            )
        for _, call, use, _, outcome in finished:
            if not outcome.is_error:
                run_hooks(conversation, "PostToolUse", use["name"], use["id"])
            if use["name"] == "Skill":
                self.load_skill(call["Skill"], sourceToolUseID=use["id"])
        self.tool_calls += len(calls)

    def run_tool(self, call: Json, use: Json) -> Outcome:
        conversation, transcript, name = self.conversation, self.transcript, use["name"]
        about = {"tool_name": name, "tool_input": use["input"]}
        if not call.get("recorder_misses"):
            conversation.fire("PreToolUse", tool_use_id=use["id"], **about)
        if call.get("asks") or call.get("refused") == "person":
            transcript.wait(0.02)
            conversation.fire("PermissionRequest", **about)
            transcript.wait(call.get("asks", 14))
        start = transcript.epoch_ms
        transcript.wait(call.get("seconds", 0.6 if name == "Bash" else 0.05))
        if "refused" in call:
            return refusal(call)
        if name == "Agent":
            outcome = self.delegate(call, use["id"])
        else:
            outcome = TOOLS.get(name, scripted)(conversation, call, use["input"])
        duration = transcript.epoch_ms - start
        conversation.bill.totals["totalToolDuration"] += duration
        event = "PostToolUseFailure" if outcome.is_error else "PostToolUse"
        if not call.get("recorder_misses"):
            conversation.fire(event, tool_use_id=use["id"], duration_ms=duration, **about)
        return outcome

    def approval(self, call: Json) -> Json:
        if self.conversation.permission_mode == "bypassPermissions":
            return {"decision": "accept", "source": "config", "reasonType": "mode"}
        if call.get("asks"):
            return {"decision": "accept", "source": "user_temporary", "grantScope": "once"}
        return {"decision": "accept", "source": "config", "reasonType": "rule", "ruleSource": "userSettings"}

    def load_skill(self, name: str, **fields: Any) -> None:
        skill = self.conversation.home.harness["skills"][name]
        text = f"Base directory for this skill: {CLAUDE_HOME}/skills/{name}\n\n{skill['body']}"
        self.conversation.add_user([text_block(text)], isMeta=True, **fields)
        self.conversation.attribution["attributionSkill"] = name

    def delegate(self, call: Json, tool_use_id: str) -> Outcome:
        agent = self.run_agent(call, tool_use_id)
        details = {"agentId": agent.transcript.agent_id, "prompt": call["prompt"]}
        details["resolvedModel"] = agent.conversation.model
        if call.get("run_in_background"):
            self.in_background.append((tool_use_id, call, agent))
            content = [text_block(f"The agent is running in the background. agentId: {agent.transcript.agent_id}")]
            return Outcome(content, details | {"isAsync": True, "status": "async_launched"})
        duration_ms = agent.transcript.epoch_ms - self.transcript.epoch_ms
        self.transcript.clock = agent.transcript.clock
        if failure := call["steps"][-1].get("fail"):
            return Outcome(failure["text"], f"Error: {failure['text']}", is_error=True)
        content = [text_block(call["steps"][-1]["say"].rstrip())]
        details |= {"status": "completed", "agentType": call["subagent_type"], "content": content}
        details |= {"totalDurationMs": duration_ms, "totalToolUseCount": agent.tool_calls}
        details |= {"totalTokens": agent.conversation.context_tokens, "usage": agent.conversation.last_usage}
        return Outcome(content, details)

    def run_agent(self, call: Json, tool_use_id: str) -> "Worker":
        parent, agent_type = self.conversation, call["subagent_type"]
        home = parent.home
        built_in = home.harness["agents"][agent_type].get("built_in", False)
        asked_for = home.harness["model_aliases"].get(call.get("model"), parent.model)
        agent_id = f"a{self.transcript.random.getrandbits(64):016x}"
        transcript = Transcript(parent.script, self.transcript.clock, self.transcript.session_id, agent_id)
        source = f"agent:{'builtin' if built_in else 'custom'}:{agent_type}"
        wire = Wire(transcript, shape_for(home.harness, parent.script, agent_type), source)
        conversation = Conversation(home, wire, parent.bill, call.get("runs_on", asked_for))
        conversation.prompt_id, conversation.permission_mode = parent.prompt_id, parent.permission_mode
        conversation.attribution["attributionAgent"] = agent_type
        conversation.fire("SubagentStart")
        conversation.add_user(call["prompt"])
        brief(conversation)
        agent = Worker(conversation, self.depth + 1)
        for step in call["steps"]:
            agent.play(step)
        last = call["steps"][-1]
        conversation.fire("SubagentStop", last_assistant_message=last.get("say") or last["fail"]["text"])
        meta = {
            "agentType": agent_type,
            "isBuiltIn": built_in,
            "description": call["Agent"],
            "toolUseId": tool_use_id,
            **({"parentAgentId": self.transcript.agent_id} if self.depth else {}),
            "spawnDepth": agent.depth,
            "requestShape": "background" if call.get("run_in_background") else "foreground",
            "model": asked_for,
            "finished": True,
        }
        home.save_subagent(transcript, meta)
        return agent
