"""Made-up Codex rollouts, in each of the three formats."""

import copy
import json
import os
from datetime import timedelta
from itertools import count
from pathlib import Path

from backtrail.times import stored_time
from support.homes import START

OLDEST, LEGACY, PAGINATED = "oldest", "legacy", "paginated"
FOLDER = "/work/shop"
_ticks = count()


def _now():
    return START + timedelta(seconds=2 * next(_ticks))


def _time_id():
    stamp = f"{int(_now().timestamp() * 1000):012x}"
    return f"{stamp[:8]}-{stamp[8:]}-7000-8000-{next(_ticks):012x}"


def codex_home():
    return Path(os.environ["CODEX_HOME"])


class Rollout:
    def __init__(self, form=PAGINATED, cwd=FOLDER, turn_ids=True, **header):
        self.form, self.cwd, self.turn_ids, self.id = form, cwd, turn_ids, _time_id()
        self.path = codex_home() / f"sessions/2026/03/02/rollout-2026-03-02T10-00-00-{self.id}.jsonl"
        self.lines, self.total = [], [0, 0, 0]
        if form == OLDEST:
            self.lines += [{"id": self.id, "timestamp": stored_time(_now())}, {"record_type": "state"}]
        else:
            self.add("session_meta", id=self.id, cwd=cwd, cli_version="0.130.0", **{"source": "cli", **header})

    def add(self, envelope, **payload):
        if self.form != OLDEST:
            self.lines.append({"timestamp": stored_time(_now()), "type": envelope, "payload": payload})
        elif envelope == "response_item":
            self.lines.append(payload | ({"id": f"msg_{next(_ticks)}"} if payload.get("role") == "assistant" else {}))
        return self

    def message(self, role, text):
        return self.add("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def item(self, **item):
        return self.add("event_msg", type="item_completed", item=item)

    def prompt(self, text, model="gpt-5.5", **context):
        turn = {"turn_id": _time_id()} if self.turn_ids else {}
        self.add("event_msg", type="task_started", **turn)
        self.message("user", f"<environment_context>\n<cwd>{self.cwd}</cwd>\n</environment_context>")
        self.add("turn_context", cwd=self.cwd, model=model, **turn, **context).message("user", text)
        if self.form == PAGINATED:
            return self.item(type="UserMessage", content=[{"type": "text", "text": text}])
        return self.add("event_msg", type="user_message", message=text)

    def counted(self, sent=1000, cached=400, output=50):
        """With the count written twice, as Codex does."""
        names = "input_tokens", "cached_input_tokens", "output_tokens"
        self.total = [before + more for before, more in zip(self.total, (sent, cached, output), strict=True)]
        last, total = (dict(zip(names, figures, strict=True)) for figures in ((sent, cached, output), self.total))
        if self.form == PAGINATED:
            self.add("token_usage_record", response_id=f"resp_{_time_id()}", usage=last)
        for _ in range(2):
            self.add("event_msg", type="token_count", info={"last_token_usage": last, "total_token_usage": total})
        return self

    def answer(self, text, **usage):
        return self.message("assistant", text).counted(**usage)

    def call(self, name, given, output="", events=(), id=None):
        id = id or f"call_{_time_id()}"
        if isinstance(given, str):
            self.add("response_item", type="custom_tool_call", call_id=id, name=name, input=given)
        else:
            self.add("response_item", type="function_call", call_id=id, name=name, arguments=json.dumps(given))
        self.counted()
        for event in events:
            self.item(**{"id": f"exec-{_time_id()}" if name == "exec" else id, "status": "completed", **event})
        self.add("response_item", type="function_call_output", call_id=id, output=output)
        return id

    def fork(self, **header):
        """It replays this one's lines, in a burst."""
        fork = Rollout(self.form, self.cwd, self.turn_ids, **{"forked_from_id": self.id, **header})
        fork.lines += [{**line, "timestamp": fork.lines[0]["timestamp"]} for line in copy.deepcopy(self.lines)]
        fork.total = self.total
        return fork

    def subagent(self, replays=True):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": self.id}}}
        return self.fork(source=source) if replays else Rollout(self.form, self.cwd, source=source)

    @property
    def bytes(self):
        return "".join(json.dumps(line) + "\n" for line in self.lines).encode()

    def save(self, lines=None):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"".join(self.bytes.splitlines(keepends=True)[:lines]))
        return self
