import pytest

from support.homes import START, Transcript

PLAN = "Implement the following plan:\n\n"
CLEAR = "<command-name>/clear</command-name>"
MODEL = "<command-name>/model</command-name><command-args>opus</command-args>"
GOAL = "<command-name>/goal</command-name><command-args>no birds</command-args>"
REVIEW = "<command-message>review</command-message><command-name>/review</command-name>"
TASK = '<teammate-message teammate_id="team-lead"{}>\nPick row two.\n</teammate-message>'

TITLES = [
    ([PLAN + "# Plan: Net the cherries\n\n## Context\n\nBirds."], "Net the cherries"),
    ([PLAN + "# Plan-first pruning"], "Plan-first pruning"),
    ([PLAN + "# Plan\n\n## Context\n\nBirds eat\nthe cherries."], "Birds eat the cherries."),
    ([CLEAR, MODEL, "Hi!", "Count  the\r\npears."], "Count the pears."),
    ([CLEAR, "continue"], "continue"),
    ([CLEAR, REVIEW], "/review"),
    ([REVIEW + "<command-args>row two</command-args>", "Fix the first."], "/review row two"),
    ([MODEL, GOAL], "/goal no birds"),
    ([CLEAR, MODEL, CLEAR, "\x15/exit"], "No prompt: /clear, /model opus, /exit"),
    (["[Image #1] What bird is this?"], "What bird is this?"),
    (['<pasted_content id="1">\nlog\n</pasted_content id="1">\nAnything odd?'], "Anything odd?"),
    (["<task>Count the pears.</task>"], "Count the pears."),
    ([TASK.format("")], "Pick row two."),
    (["pear " * 40], "pear " * 23 + "pear…"),
]


def test_a_title_says_what_the_session_was_for(home):
    sessions = [Transcript(f"s{number:02}") for number in range(len(TITLES))]
    for t, (prompts, _) in zip(sessions, TITLES, strict=True):
        for prompt in prompts:
            t.prompt(prompt)
    home.ingest(*sessions)
    assert home.sql("select title from sessions order by id") == [(title,) for _, title in TITLES]


def test_the_first_prompt_is_the_first_line_whatever_the_clock_says(home):
    t = Transcript()
    t.prompt("Count the pears.")
    t.wait(hours=-1)
    t.prompt("Count the plums.")
    home.ingest(t)
    assert home.sql("select title from sessions") == [("Count the pears.",)]


def test_a_session_with_no_prompt_is_named_by_its_first_answer(home):
    t = Transcript()
    t.prompt(CLEAR)
    t.answer("The count is done.")
    home.ingest(t)
    assert home.sql("select title from sessions") == [("The count is done.",)]


def team(day, how):
    lead, picker = Transcript(f"lead{day}", start=START.replace(day=day)), Transcript(f"picker{day}")
    lead.prompt("Harvest.", **({"teamName": "harvest"} if how == "records" else {}))
    if how == "TeamCreate":
        lead.call("TeamCreate", {"team_name": "harvest"})
    elif how == "input":
        lead.call("Agent", {"team_name": "harvest", "name": "picker"})
    elif how == "output":
        spawned = {"status": "teammate_spawned", "team_name": "harvest", "name": "picker"}
        lead.result(lead.call("Agent", {"name": "picker"}), toolUseResult=spawned)
    picker.clock = lead.clock
    picker.state("agent-name", agentName="picker")
    picker.prompt(TASK.format(f' summary="Day {day}"'), teamName="harvest", agentName="picker")
    return lead, picker


@pytest.mark.parametrize("how", ["records", "TeamCreate", "input", "output"])
def test_a_teammate_is_tied_to_its_own_lead_though_the_teams_name_is_used_again(home, how):
    (first_lead, first), (second_lead, second) = team(2, how), team(3, how)
    query = "select title, lead_session_id from teammates join sessions on id = session_id order by id"
    home.ingest(first, second, second_lead)
    assert home.sql(query) == [("picker (harvest): Day 2", None), ("picker (harvest): Day 3", "lead3")]
    home.ingest(first_lead)
    assert home.sql(query) == [("picker (harvest): Day 2", "lead2"), ("picker (harvest): Day 3", "lead3")]
