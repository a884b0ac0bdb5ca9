"""A seeded Claude home of any size in the 2.1.358 format, much of which is repeated prompts and schemas.

python tests/benchmarks/corpus.py DEST MEGABYTES [--one-file]
"""

import hashlib
import itertools
import json
import random
import string
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from backtrail.times import stored_time
from support.homes import Transcript, as_lines

TOOLS = "Read", "Read", "Bash", "Bash", "Edit", "Grep"
FIRST_DAY = datetime(2026, 9, 1, 9, tzinfo=UTC)


def digest(value):
    return hashlib.sha256(json.dumps(value, separators=(",", ":"), sort_keys=True).encode()).hexdigest()


class Words:
    """Made-up words with the skewed frequencies of real ones."""

    def __init__(self, dice):
        self.dice = dice
        words = ["the", *("".join(dice.choices(string.ascii_lowercase, k=dice.randint(2, 9))) for _ in range(20_000))]
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self.lines = [" ".join(dice.choices(words, cum_weights=weights, k=9)) for _ in range(100_000)]

    def text(self, typical_size):
        size = min(self.dice.lognormvariate(0, 1), 20) * typical_size
        return self.exactly(size)

    def exactly(self, size):
        return "\n".join(self.dice.choices(self.lines, k=int(size / 55) + 1))


class Conversation(Transcript):
    def __init__(self, corpus, session, cwd, start, agent=None):
        super().__init__(session, cwd, agent, start=start)
        self.corpus, self.words, self.dice = corpus, corpus.words, corpus.dice
        self.context, self.sent, self.request, self.tail = 20_000, 0, None, []

    def new_id(self, prefix):
        number = self.dice.getrandbits(128)
        return str(uuid.UUID(int=number)) if prefix == "u" else f"{prefix}_{number:032x}"[:30]

    def open(self):
        shape = self.corpus.shape
        self.attach("skill_listing", self.corpus.listing, content=self.corpus.listing, isInitial=True)
        self.attach("environment", self.words.exactly(600))
        self.attach("prompt_snapshot", systemPrompt=[shape["system"][0]["text"]], tools=shape["tools"])
        self.state("api-request-shape", shapeHash=digest(shape), shape=shape)

    def send(self, content):
        message = {"role": "user", "content": content}
        self.tail.append(digest(message))
        if self.dice.random() < 0.3:
            self.state("api-request-blob", hash=self.tail[-1], message=message)

    def respond(self, blocks):
        base = {"base": self.request} if self.request else {}
        self.request = self.new_id("u")
        links = {"keep": self.sent, "tail": self.tail, "shapeHash": digest(self.corpus.shape), **base}
        sent_at = stored_time(self.clock)
        self.state("api-request", id=self.request, timestamp=sent_at, params={"model": "claude-sonnet-4-5"}, **links)
        self.sent, self.tail = self.sent + len(self.tail), [digest({"role": "assistant", "content": blocks})]
        growth = self.dice.randint(200, 1500)
        tokens, message = (5, self.dice.randint(20, 900), self.context, growth), {"id": self.new_id("msg")}
        self.context = self.context + growth if self.context < 160_000 else 20_000
        for block in blocks:
            self.answer([block], tokens=tokens, message=message, requestRef=self.request)
        self.corpus.calls += 1

    def turn(self):
        self.wait(minutes=2)
        prompt = self.words.text(200)
        self.prompt(prompt, promptSource="typed")
        self.send([{"type": "text", "text": prompt}])
        for _ in range(self.dice.randint(1, 20)):
            tool, call = self.dice.choice(TOOLS), self.new_id("toolu")
            given = {"file_path": f"{self.cwd}/f{self.dice.randrange(200)}.py", "command": self.words.text(150)}
            said = [{"type": "text", "text": self.words.text(150)}] * self.dice.randint(0, 1)
            self.respond([*said, {"type": "tool_use", "id": call, "name": tool, "input": given}])
            output = self.words.text(1300)
            result = self.result(call, output, self.dice.random() < 0.07, toolUseResult={"stdout": output})
            self.send(result["message"]["content"])
        self.respond([{"type": "text", "text": self.words.text(700)}])


class Corpus:
    def __init__(self, home):
        self.home, self.dice = home, random.Random(1)
        self.words = Words(self.dice)
        self.size = self.calls = 0
        skills = (f"- skill-{number}: {' '.join(self.words.exactly(300).split())}" for number in range(25))
        self.listing = "The following skills are available for use with the Skill tool:\n\n" + "\n".join(skills)
        tools = [{"name": f"Tool{n}", "description": self.words.exactly(2500), "input_schema": {}} for n in range(22)]
        self.shape = {"system": [{"type": "text", "text": self.words.exactly(12_000)}], "tools": tools}

    def write(self, conversation, turns, limit):
        path = self.home / conversation.name
        path.parent.mkdir(parents=True, exist_ok=True)
        conversation.open()
        with path.open("wb") as file:
            for _ in turns:
                conversation.turn()
                # The last record is held back, so that the next one can name it as its parent.
                *done, last = conversation.records
                self.size += file.write(as_lines(done))
                conversation.records = [last]
                if self.size >= limit:
                    break
            self.size += file.write(conversation.bytes)


def write_corpus(home, megabytes, one_file=False):
    """Returns the number of API calls in it."""
    corpus, limit = Corpus(home), megabytes * 10**6
    dice = corpus.dice
    while corpus.size < limit:
        start = FIRST_DAY + timedelta(days=120 * corpus.size / limit)
        place = str(uuid.UUID(int=dice.getrandbits(128))), f"/home/dev/project{dice.randrange(15)}", start
        turns = itertools.count() if one_file else range(1 + int(dice.lognormvariate(1, 1.2)))
        corpus.write(Conversation(corpus, *place), turns, limit)
        for _ in range(0 if one_file else dice.randint(0, 3)):
            corpus.write(Conversation(corpus, *place, agent=f"a{dice.getrandbits(64):016x}"), range(1), limit)
    return corpus.calls


if __name__ == "__main__":
    print(write_corpus(Path(sys.argv[1]), int(sys.argv[2]), "--one-file" in sys.argv), "calls")
