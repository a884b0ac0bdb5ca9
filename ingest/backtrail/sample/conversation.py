"""A conversation with the model, in a session or in one of its subagents."""

from typing import Any

from backtrail.sample.api import Bill, tokens_in
from backtrail.sample.home import Home
from backtrail.sample.story import Json
from backtrail.sample.transcript import Transcript
from backtrail.sample.wire import Wire, text_block

OUTPUT_TOKENS_PER_SECOND = 55


class Conversation:
    def __init__(self, home: Home, wire: Wire, bill: Bill, model: str) -> None:
        self.home = home
        self.wire = wire
        self.bill = bill
        self.model = model
        self.transcript: Transcript = wire.transcript
        self.script = self.transcript.script
        self.project = self.script.project
        self.permission_mode: str = self.script.options.get("mode", "default")
        self.cache_tier = "5m" if self.transcript.agent_id else "1h"
        self.prompt_id = ""
        self.attribution: Json = {}
        self.last_usage: Json = {}
        self.miss_reason = ""

    @property
    def context_tokens(self) -> int:
        return sum(part.tokens for part in self.wire.parts())

    @property
    def params(self) -> Json:
        thinking = {"type": "adaptive", "display": "updates"}
        return {"model": self.model, "max_tokens": 64000, "thinking": thinking, "output_config": {"effort": "medium"}}

    def add_user(self, content: str | list[Json], **fields: Any) -> None:
        self.wire.user_contents.append([text_block(content)] if isinstance(content, str) else content)
        self.transcript.add("user", promptId=self.prompt_id, message={"role": "user", "content": content}, **fields)

    def attach(self, kind: str, text: str = "", role: str = "system", /, **fields: Any) -> None:
        """Add an attachment. The model is sent its `text`; one without text is bookkeeping."""
        shown: Json = {}
        if text:
            self.wire.add_reminder(text, role)
            shown = {"rendered": [{"content": f"<system-reminder>\n{text}\n</system-reminder>"}], "renderedRole": role}
        self.transcript.add("attachment", attachment={"type": kind, **fields}, **shown)

    def fire(self, event: str, **fields: Any) -> None:
        """Hand a hook event to Backtrail's recorder, if it was installed by then."""
        if self.script.options["day"] > self.home.harness["books"]["recorder_installed"]:
            return
        transcript = self.transcript
        payload = {"hook_event_name": event, "session_id": transcript.session_id, "cwd": self.project.cwd}
        if transcript.agent_id:
            payload |= {"agent_id": transcript.agent_id, "agent_type": self.attribution["attributionAgent"]}
        self.home.hook_events.append((transcript.clock, payload | {"permission_mode": self.permission_mode} | fields))

    def meter(self, output: Any, model: str) -> Json:
        usage = self.home.cache.usage(model, self.wire.parts(), self.cache_tier, self.transcript.clock)
        usage["output_tokens"] = tokens_in(output)
        self.bill.add(model, usage)
        return usage

    def answer(self, blocks: list[Json], served_by: str = "", cut_off: bool = False) -> tuple[str, list[str]]:
        """Make one API call. Returns the message's id and the uuid of each block's line."""
        transcript = self.transcript
        request_ref = self.wire.send(self.params)
        model = served_by or self.model
        usage = self.meter(blocks, model)
        stop_reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        message = {
            "id": transcript.new_id("msg_01"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "stop_reason": None if cut_off else stop_reason,
            "usage": usage | {"output_tokens": 1} if cut_off else usage,  # a cut stream keeps its opening count
            **self.diagnostics(usage),
        }
        call = {"requestId": transcript.new_id("req_01"), "requestRef": request_ref, "requestedModel": self.model}
        call |= {"promptCacheRequested": self.cache_tier, "effort": "medium", **self.attribution}
        self.bill.totals["totalAPIDuration"] += transcript.wait(1.8)
        lines = []
        for index, block in enumerate(blocks):
            self.bill.totals["totalAPIDuration"] += transcript.wait(tokens_in(block) / OUTPUT_TOKENS_PER_SECOND)
            lines.append(
                transcript.add("assistant", message=message | {"content": [block]}, apiBlockIndex=index, **call)
            )
        self.wire.add_message("assistant", blocks)
        self.last_usage = usage
        return message["id"], lines

    def diagnostics(self, usage: Json) -> Json:
        reason, self.miss_reason = self.miss_reason, ""
        if not (reason and self.script.release.get("explains_cache_misses")):
            return {}
        cached_before = self.last_usage["cache_read_input_tokens"] + self.last_usage["cache_creation_input_tokens"]
        missed = cached_before - usage["cache_read_input_tokens"]
        return {"diagnostics": {"cache_miss_reason": {"type": reason, "cache_missed_input_tokens": missed}}}

    def retry(self, attempts: int) -> None:
        for attempt in range(1, attempts + 1):
            self.wire.send(self.params)
            self.transcript.wait(2)
            error = {"message": "529 Overloaded", "status": 529, "requestId": self.transcript.new_id("req_01")}
            backoff = {"retryInMs": 600 * 2**attempt, "retryAttempt": attempt, "maxRetries": 10}
            self.transcript.add("system", subtype="api_error", level="error", error=error, **backoff)
            self.transcript.wait(backoff["retryInMs"] / 1000)
            self.home.add_telemetry(self.transcript, "tengu_api_retry", self.model, {"attempt": attempt, "status": 529})

    def fail(self, status: int, error: str, text: str) -> None:
        """A request that fails for good: the client writes the answer itself."""
        self.wire.send(self.params)
        self.transcript.wait(1)
        counts = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        message = {
            "id": self.transcript.uuid(),
            "type": "message",
            "role": "assistant",
            "model": "<synthetic>",
            "stop_reason": "stop_sequence",
            "usage": dict.fromkeys(counts, 0),
            "content": [text_block(text)],
        }
        self.transcript.add("assistant", message=message, error=error, isApiErrorMessage=True, apiErrorStatus=status)
        if not self.transcript.agent_id:
            self.fire("StopFailure", error=error)
        self.home.add_telemetry(self.transcript, "tengu_api_error", self.model, {"status": status})

    def switch_model(self, model: str) -> None:
        self.model = model
        self.miss_reason = "model_changed"
