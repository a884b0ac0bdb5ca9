"""Transcripts that record their requests, with hashes worked out apart from Backtrail's own code."""

import hashlib
import json

from support.homes import Transcript

READ = {"name": "Read", "description": "Read a file.", "input_schema": {"type": "object"}}


def digest(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def said(role, *parts):
    blocks = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "content": blocks}


class Sender(Transcript):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.shape = {"system": [{"type": "text", "text": "Be brief."}], "tools": [READ]}
        self.params = {"model": "claude-sonnet-4-5", "thinking": {"type": "adaptive"}}
        self.last = None

    def blob(self, message):
        self.state("api-request-blob", hash=digest(message), message=message)
        return message

    def send(self, *messages, keep=0, **fields):
        """Record a request for all of `messages`, of which the last request had the first `keep`."""
        stamp = {"timestamp": self.clock.isoformat(), "version": self.version, "shapeHash": digest(self.shape)}
        if not any(record.get("shape") == self.shape for record in self.records):
            self.state("api-request-shape", **stamp, shape=self.shape)
        request = {
            "id": self.new_id("request"),
            "params": self.params,
            **({"base": self.last["id"]} if keep else {}),
            "keep": keep,
            "tail": [digest(message) for message in messages[keep:]],
            "requestDigest": digest({**self.params, **self.shape, "messages": messages}),
        }
        self.last = self.state("api-request", **stamp | request | fields)
        return self.last

    def ask(self, *messages, keep=0, answer="Done.", **fields):
        """A request and its answer. Returns the id of the answer."""
        request = self.send(*messages, keep=keep, **fields)
        return self.answer(answer, requestRef=request["id"])["message"]["id"]
