from backtrail.places import DataFolder
from support.credentials import github_token
from support.homes import START, Home, Transcript
from support.leaks import backdate, history_line, stores_with


def leak(home):
    first, second = Transcript("s1", "/home/dev/app"), Transcript("s2", "/home/dev/shop")
    first.prompt(f"use {github_token()}")
    first.state("last-prompt", lastPrompt=f"use {github_token()}")
    second.wait(days=1)
    second.result(second.call("Bash"), f"GH={github_token()}", toolUseResult={"stdout": f"GH={github_token()}"})
    second.prompt(github_token(seed=2))
    home.write("history.jsonl", history_line(github_token(), "/home/dev/app", "s1"))
    backdate(home.write("paste-cache/abc.txt", github_token()), START.replace(day=5))
    home.ingest(first, second)
    return first


def test_each_secret_is_one_row_with_every_place_and_never_its_value(home):
    first = leak(home)
    (home.path / first.name).unlink()
    home.ingest()
    spread, other = home.lens("secrets").rows
    assert {name: spread[name] for name in list(spread)[3:9]} == {
        "first_seen": "2026-03-02T10:00:00.000Z",
        "last_seen": "2026-03-05T10:00:00.000Z",
        "places": 5,
        "sessions": 2,
        "projects": 2,
        "files_on_disk": 3,
    }
    assert (spread["kind"], other["places"]) == ("github-token", 1)
    places = home.lens("secret-places", fingerprint=spread["fingerprint"]).rows
    assert [(row["path"].rpartition("/")[2], row["source_line"]) for row in places] == [
        ("history.jsonl", 1),
        ("s1.jsonl", 1),
        ("s2.jsonl", 2),
        ("abc.txt", 1),
        ("s1.jsonl", 2),
    ]
    report = home.run("lens", "secrets", "--format", "md").output
    assert "Detection is by shape" in report
    assert github_token()[4:] not in report
    for spelling in github_token()[4:], github_token()[4:].lower():
        assert not any(name.startswith("backtrail.db") for name in stores_with(home, spelling))


def test_a_project_filter_chooses_secrets_and_still_counts_them_everywhere(home):
    leak(home)
    assert [row["places"] for row in home.lens("secrets", project="app").rows] == [5]


def test_a_fingerprint_is_keyed_to_its_archive(home, scratch_home):
    other = Home(home.path, DataFolder(scratch_home / "other"))
    leak(home)
    other.ingest()
    query = "select distinct fingerprint from secret_sightings"
    before = set(home.sql(query))
    home.ingest(rebuild=True)
    assert set(home.sql(query)) == before
    assert before.isdisjoint(other.sql(query))
