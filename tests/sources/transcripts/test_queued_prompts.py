from backtrail.conversation.branches import rewinds
from backtrail.conversation.parts import parts_between
from backtrail.conversation.thread import Thread
from backtrail.index.database import read_index
from support.homes import Transcript


def queue(transcript, operation, content=None):
    transcript.state("queue-operation", operation=operation, **({"content": content} if content else {}))


def working(version="2.1.41"):
    t = Transcript(version=version)
    t.prompt("Fix the cart")
    t.result(t.call("Bash"))
    return t


def queued(home):
    return [text for (text,) in home.sql("select text from messages where kind = 'queued_prompt' order by position")]


def test_a_prompt_that_only_the_queue_holds_is_counted_and_read_in_its_place(home):
    t = working()
    queue(t, "enqueue", '{"task_id":"b1","description":"tests"}')
    queue(t, "enqueue", "and commit it")
    home.ingest(t)
    queue(t, "remove")
    t.answer("Committed.")
    home.ingest(t)
    assert home.sql("select prompts from sessions") == [(2,)]
    with read_index(home.folder) as db:
        thread = Thread(db, "s1")
        parts = parts_between(thread, 0, len(thread.entries))
        assert [part.text for part in parts if part.text] == ["Fix the cart", "and commit it", "Committed."]
        prompts = [part.position for part in parts if "prompt" in part.kind]
        assert not list(rewinds(thread, prompts, 0, len(thread.entries)))


def test_what_was_taken_back_dequeued_or_never_typed_is_no_queued_prompt(home):
    t = working()
    for operation, content in (
        ("popAll", "taken back"),
        ("dequeue", "gets a record of its own"),
        ("remove", "<agent-notification>\n<status>completed</status>\n</agent-notification>"),
        ("remove", "/model"),
        ("remove", "handed over"),
    ):
        queue(t, "enqueue", content)
        queue(t, operation)
    home.ingest(t)
    assert queued(home) == ["handed over"]


def test_a_version_that_also_writes_an_attachment_gives_the_prompt_once(home):
    t = working("2.1.150")
    queue(t, "enqueue", "and commit it")
    queue(t, "remove")
    t.attach("queued_command", prompt="and commit it")
    home.ingest(t)
    assert queued(home) == ["and commit it"]
