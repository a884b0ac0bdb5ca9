"""The user's side of the story: one session from its first prompt to its last record."""

import base64
import copy
import hashlib
from datetime import timedelta

from backtrail.sample.api import Bill, tokens_in
from backtrail.sample.briefing import brief, shape_for
from backtrail.sample.conversation import Conversation
from backtrail.sample.home import Home
from backtrail.sample.hooks import hooks_for, run_hooks, run_stop_hooks
from backtrail.sample.props import expanded, png
from backtrail.sample.story import Json, Script
from backtrail.sample.tools import tool_name
from backtrail.sample.transcript import Transcript
from backtrail.sample.wire import Wire, text_block
from backtrail.sample.work import Worker

# Only the order of the tags tells the two apart.
_NAME, _MESSAGE = "<command-name>/{name}</command-name>\n", "<command-message>{name}</command-message>\n"
BUILT_IN_COMMAND = _NAME + _MESSAGE + "<command-args>{arguments}</command-args>"
SKILL_COMMAND = _MESSAGE + _NAME + "<command-args>{arguments}</command-args>"
_SUMMARY_REQUEST = "Summarise the conversation so far, so that the work can go on from the summary alone."
_SUMMARY_PREAMBLE = (
    "This session is being continued from a previous conversation that ran out of context.\n\nSummary:\n"
)


class Session:
    def __init__(self, home: Home, script: Script, parent: "Session | None") -> None:
        self.home = home
        self.options = script.options
        self.headless = self.options.get("headless", False)
        self.transcript = Transcript(script, script.start)
        wire = Wire(self.transcript, shape_for(home.harness, script), "sdk" if self.headless else "repl_main_thread")
        model = home.harness["model_aliases"][self.options.get("model", "opus")]
        self.conversation = Conversation(home, wire, Bill(home.harness["prices"]), model)
        self.worker = Worker(self.conversation)
        self.turn_start = 0
        if parent:
            self.branch_from(parent)

    def branch_from(self, parent: "Session") -> None:
        """`/branch` copies the conversation's records into the new session's file."""
        origin = parent.transcript.session_id
        for record in parent.transcript.records:
            if "uuid" in record:
                copied = record | {"forkedFrom": {"sessionId": origin, "messageUuid": record["uuid"]}}
                copied |= {"requestSessionId": origin} if record["type"] == "assistant" else {}
                self.transcript.records.append(copied | self.transcript.owner())
        self.transcript.last_uuid = parent.transcript.last_uuid
        for name in "shape", "messages", "needing_blobs":
            setattr(self.conversation.wire, name, copy.copy(getattr(parent.conversation.wire, name)))

    def play(self) -> None:
        transcript, conversation = self.transcript, self.conversation
        start = transcript.epoch_ms
        transcript.note("permission-mode", permissionMode=conversation.permission_mode)
        source = "fork" if "fork_of" in self.options else "startup"
        conversation.fire("SessionStart", source=source)
        run_hooks(conversation, "SessionStart", source)
        for step in self.options["steps"]:
            self.play_step(step)
        conversation.fire("SessionEnd", reason="other" if self.headless else "prompt_input_exit")
        if self.headless:
            transcript.note("custom-title", customTitle=self.options["title"])
        else:
            transcript.note("ai-title", aiTitle=self.options["title"])
        duration = transcript.epoch_ms - start
        transcript.note("cost-state", **conversation.bill.cost_state(), totalDuration=duration, startTime=start)
        for number in range(self.options.get("unsent_telemetry", 0)):
            self.home.add_telemetry(transcript, "tengu_event_upload_failed", conversation.model, {"attempt": number})
            transcript.wait(0.4)
        self.home.save_session(transcript)

    def play_step(self, step: Json) -> None:
        conversation = self.conversation
        match step:
            case {"user": text}:
                self.prompt(text, step)
            case {"blocked_prompt": text}:
                self.block_prompt(text, step["reason"])
            case {"queued": text}:
                reminder = f"The user wrote this while you were working:\n{text}"
                conversation.attach(
                    "queued_command", reminder, prompt=text, commandMode="prompt", origin={"kind": "human"}
                )
            case {"changed_on_disk": paths}:
                for path in paths:
                    name, snippet = f"{conversation.project.cwd}/{path}", conversation.project.files[path]
                    reminder = f"{name} changed on disk since you read it. It now holds:\n{snippet}"
                    conversation.attach("edited_text_file", reminder, filename=name, snippet=snippet)
            case {"compact": trigger}:
                if trigger == "manual":
                    self.transcript.wait(40)
                compact(conversation, trigger, step["summary"])
            case {"switch_to": alias}:
                self.transcript.wait(20)
                conversation.add_user(BUILT_IN_COMMAND.format(name="model", arguments=alias))
                conversation.add_user(f"<local-command-stdout>Set model to {alias}</local-command-stdout>")
                conversation.switch_model(self.home.harness["model_aliases"][alias])
            case {"fall_back_to": model}:
                models = {"originalModel": conversation.model, "fallbackModel": model}
                content = f"Switched to {model} because {conversation.model} is overloaded"
                conversation.retry(3)
                self.transcript.add("system", subtype="model_fallback", level="warning", content=content, **models)
                conversation.switch_model(model)
            case {"agent_reports": _}:
                self.hear_from_background()
            case _:
                self.worker.play(step)
                if "say" in step and not (tool_name(step) or step.keys() & {"calls", "cut_off"}):
                    self.end_turn(step.get("stop_hook_objects", ""))

    def start_turn(self) -> None:
        self.conversation.prompt_id = self.transcript.uuid()
        self.conversation.attribution = {}
        self.turn_start = self.transcript.epoch_ms

    def end_turn(self, objection: str) -> None:
        run_stop_hooks(self.conversation, objection)
        if not (objection or self.headless):
            duration = self.transcript.epoch_ms - self.turn_start
            self.transcript.add("system", subtype="turn_duration", durationMs=duration, isMeta=False)

    def prompt(self, text: str, step: Json) -> None:
        conversation, transcript = self.conversation, self.transcript
        is_first = not (conversation.wire.messages or conversation.wire.user_contents)
        transcript.clock += timedelta(minutes=int(step.get("after_minutes", 0)))
        transcript.wait(12 if is_first else 55)
        self.start_turn()
        text, paste = text.rstrip(), expanded(step.get("paste", ""), transcript)
        fields: Json = {"permissionMode": conversation.permission_mode, "promptSource": "sdk"}
        if not self.headless:
            fields |= {"promptSource": "typed", "origin": {"kind": "human"}}
            self.home.add_history(transcript, text, paste)
        if text.startswith("/"):
            name, _, arguments = text[1:].partition(" ")
            conversation.add_user(
                SKILL_COMMAND.format(name=name, arguments=arguments), permissionMode=conversation.permission_mode
            )
            conversation.fire("UserPromptExpansion", command_name=name, expansion_type="slash_command")
            self.worker.load_skill(name)
        elif "image" in step:
            conversation.add_user([text_block(text), self.image_block(step["image"])], imagePasteIds=[1], **fields)
        else:
            conversation.add_user(f"{paste}\n{text}".lstrip(), **fields)
        if is_first:
            brief(conversation)
        conversation.fire("UserPromptSubmit", prompt=text)
        run_hooks(conversation, "UserPromptSubmit")
        if transcript.script.release.get("reports_tokens_left"):
            left = 200_000 - sum(message.tokens for message in conversation.wire.messages)
            reminder = f"<total_tokens>{left} left</total_tokens>"
            conversation.attach("total_tokens_reminder", reminder, text=reminder)

    def image_block(self, image: Json) -> Json:
        picture, transcript = png(**image), self.transcript
        folder = f"projects/{self.conversation.project.slug}/{transcript.session_id}/tool-results"
        self.home.write(f"{folder}/image-{hashlib.sha256(picture).hexdigest()}.png", picture, transcript.clock)
        source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(picture).decode()}
        return {"type": "image", "source": source}

    def block_prompt(self, text: str, reason: str) -> None:
        self.transcript.wait(40)
        self.home.add_history(self.transcript, text, paste="")
        command = hooks_for(self.conversation, "UserPromptSubmit")[0]["command"]
        self.transcript.add(
            "system",
            subtype="informational",
            level="warning",
            content=f"UserPromptSubmit operation blocked by hook:\n[{command}]: {reason}\n\nOriginal prompt: {text}",
            preventContinuation=True,
            promptSubmitEnding={"ending": {"kind": "blocked_by_hook", "reason": reason}, "promptKept": False},
            promptHookNotice={"kind": "blocked", "event": "UserPromptSubmit"},
        )

    def hear_from_background(self) -> None:
        tool_use_id, call, agent = self.worker.in_background.pop(0)
        self.transcript.clock = max(self.transcript.clock, agent.transcript.clock)
        self.start_turn()
        parts = {
            "task-id": agent.transcript.agent_id,
            "tool-use-id": tool_use_id,
            "status": "completed",
            "summary": f'Agent "{call["Agent"]}" finished',
            "result": call["steps"][-1]["say"].rstrip(),
        }
        body = "\n".join(f"<{tag}>{text}</{tag}>" for tag, text in parts.items())
        notice = f"<task-notification>\n{body}\n</task-notification>"
        self.conversation.add_user(notice, origin={"kind": "task-notification"}, promptSource="system")


def compact(conversation: Conversation, trigger: str, summary: str) -> None:
    transcript, home = conversation.transcript, conversation.home
    conversation.fire("PreCompact", trigger=trigger)
    tokens_before = conversation.context_tokens
    side_calls = home.side_calls.setdefault(
        transcript.session_id, Transcript(transcript.script, transcript.clock, transcript.session_id, "model-calls")
    )
    side_calls.clock = transcript.clock
    call = {"type": "model_call", "source": "compact"}
    side_calls.add("attachment", attachment=call | {"sent": conversation.params})
    side_calls.add("user", message={"role": "user", "content": _SUMMARY_REQUEST}, isMeta=True)
    usage = conversation.meter(summary, conversation.model)
    duration = transcript.wait(24)
    side_calls.clock = transcript.clock
    came = {"requestId": side_calls.new_id("req_01"), "isAnswered": True, "stop_reason": "end_turn", "usage": usage}
    side_calls.add("attachment", attachment=call | {"came": came})

    logical_parent, transcript.last_uuid = transcript.last_uuid, None
    sizes = {"preTokens": tokens_before, "postTokens": tokens_in(_SUMMARY_PREAMBLE + summary)}
    transcript.add(
        "system",
        subtype="compact_boundary",
        content="Conversation compacted",
        level="info",
        logicalParentUuid=logical_parent,
        compactMetadata={"trigger": trigger, **sizes, "durationMs": duration},
    )
    conversation.wire.messages = []
    conversation.add_user(_SUMMARY_PREAMBLE + summary, isCompactSummary=True, isVisibleInTranscriptOnly=True)
    brief(conversation)
    conversation.fire("PostCompact", trigger=trigger)
