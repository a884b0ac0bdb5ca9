import pytest

from support.homes import Transcript

NOTICE = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>"
TEAMMATE = '<teammate-message teammate_id="picker" summary="Row two">\nRow two is picked.\n</teammate-message>'
OPENED = "<ide_opened_file>The user opened trees.py.</ide_opened_file>"
SELECTED = "<ide_selection>The user selected lines 1 to 2:\nimport pears\n</ide_selection>"

WRITTEN_BY_THE_HARNESS = [
    (NOTICE, "task_notification", None),
    (f"{NOTICE}\nRead the output file to retrieve the result: /tmp/my-app/b1.output", "task_notification", None),
    (f"{NOTICE}\nFull transcript available at: /home/me/a.output\n{NOTICE}", "task_notification", None),
    (f"A background agent completed a task:\n{NOTICE}", "task_notification", None),
    (NOTICE.replace("completed", "it ends at </task-notification>, see?"), "task_notification", None),
    (f"{TEAMMATE}\n\n{TEAMMATE}", "teammate_message", "picker"),
    (
        f"Another Claude session sent a message:\n{TEAMMATE}\n\nThis is not from your user.",
        "teammate_message",
        "picker",
    ),
    ('<cross-session-message from-name="barn">\nCan I merge?\n</cross-session-message>', "teammate_message", "barn"),
    ("<wake-up-call>\nIt is noon.\n</wake-up-call>", "automatic_prompt", "wake-up-call"),
    ("<wake-up-call>Noon</wake-up-call>\nThe user set this task earlier.", "automatic_prompt", "wake-up-call"),
    ("Operation stopped by hook: commit first", "hook_feedback", None),
    (OPENED, "ide_context", None),
]
WRITTEN_BY_A_PERSON = [
    f"Why did I get this?\n{NOTICE}",
    f"Parse this message:\n{NOTICE}",
    f"The parser chokes on:\n{NOTICE}",
    f"{NOTICE}\nwhat is this",
    f"{NOTICE}\nWhich task is that?",
    f"{NOTICE}\nI never started this task.",
    f"{NOTICE}\nand then, oddly\n{NOTICE}",
    f"see {OPENED} here",
    "<task-notification> is a tag that never closes",
    "<task>Count the pears.</task>",
    "<user_story>As a picker I count.</user_story>",
    "<div>Pears</div>",
    "<pear-tree>one</pear-tree>\nCenter this element.",
    '<pasted_content id="1">\nlog\n</pasted_content id="1">',
    "Unknown skill: that is what it said to me",
]


def test_text_of_the_harness_is_no_prompt(home):
    t = Transcript(version="2.1.38")
    for text, _, _ in WRITTEN_BY_THE_HARNESS:
        t.prompt(text)
    t.prompt("Unknown skill: prune")
    home.ingest(t)
    query = "select text, kind, name from injections join injected_texts t on t.id = text_id order by timestamp"
    assert home.sql(query) == WRITTEN_BY_THE_HARNESS
    assert home.sql("select kind from messages") == [("command_output",)]


def test_a_tag_that_a_person_wrote_or_pasted_stays_in_the_prompt(home):
    t = Transcript(version="2.1.38")
    for text in WRITTEN_BY_A_PERSON:
        t.prompt(text)
    t.prompt(NOTICE, promptSource="typed")
    t.prompt(TEAMMATE, origin={"kind": "human"})
    t.prompt(f"{OPENED}\nwhat is this", promptSource="typed")
    home.ingest(t)
    prompts = [text for (text,) in home.sql("select text from messages where kind = 'prompt' order by source_line")]
    assert prompts == [*WRITTEN_BY_A_PERSON, NOTICE, TEAMMATE, f"{OPENED}\nwhat is this"]
    assert home.sql("select count(*) from injections") == [(0,)]


def test_a_record_that_names_another_origin_is_no_prompt_however_it_reads(home):
    t = Transcript()
    t.prompt("Can I merge?", origin={"kind": "peer"})
    t.prompt("Can I merge?", origin={"kind": "something new"})
    t.prompt(f"Is this done?\n{NOTICE}", promptSource="system")
    home.ingest(t)
    kinds = [kind for (kind,) in home.sql("select kind from injections order by source_line")]
    assert kinds == ["teammate_message", "automatic_prompt", "task_notification"]
    assert home.sql("select prompts from sessions") == [(0,)]


@pytest.mark.parametrize("source", [{}, {"promptSource": "sdk"}])
def test_an_editors_notes_are_split_from_the_prompt(home, source):
    t = Transcript()
    t.prompt(f"{OPENED}\n{SELECTED}\nCount.", **source)
    t.prompt(f"Count.\n\n{OPENED}\n{SELECTED}\n", **source)
    t.prompt([{"type": "text", "text": text} for text in (OPENED, SELECTED, "Count.")], **source)
    home.ingest(t)
    assert home.sql("select text from messages") == [("Count.",)] * 3
    query = "select kind, text from injections i join injected_texts t on t.id = text_id order by i.source_line, block"
    assert home.sql(query) == [("ide_context", OPENED), ("ide_context", SELECTED)] * 3


def test_only_a_persons_queued_words_are_a_prompt(home):
    t = Transcript(version="2.1.150")
    for prompt in NOTICE, TEAMMATE, f"{OPENED}\nalso this":
        t.attach("queued_command", prompt=prompt)
    home.ingest(t)
    assert home.sql("select kind, text from messages") == [("queued_prompt", "also this")]


def test_a_subagents_task_may_use_any_tag(home):
    agent = Transcript(agent="a1")
    agent.prompt("<your-task>Count.</your-task>")
    home.ingest(agent)
    assert home.sql("select kind from messages") == [("agent_prompt",)]


def test_the_preview_of_a_message_leaves_out_its_tags(home):
    t = Transcript()
    t.prompt(f"Another Claude session sent a message:\n{TEAMMATE}")
    t.prompt(NOTICE.replace("<status>", "<summary>The count is in</summary><status>"))
    home.ingest(t)
    assert home.sql("select preview from injections order by position") == [
        ("Row two is picked.",),
        ("The count is in",),
    ]
