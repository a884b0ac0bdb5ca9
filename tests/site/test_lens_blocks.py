from support.homes import Transcript
from support.sites import running_site


def test_a_diff_stands_below_its_row_as_text_and_own_lenses_are_served_with_their_faults(home):
    t = Transcript()
    t.result(t.call("Edit", {"file_path": "/app/a.html", "old_string": "<b>", "new_string": "<script>"}))
    home.ingest(t)
    home.folder.lenses.write_text("mine: {title: Mine, sql: select tool from tool_calls}\nbad: {title: T}")
    with running_site(home.folder) as site:
        assert "<del>-&lt;b&gt;\n</del><ins>+&lt;script&gt;</ins>" in site.get("/backtrail/file-history").text
        listing = site.get("/-/lenses").text
        assert "/backtrail/mine" in listing and "it needs a title and sql" in listing
        assert site.get("/backtrail/mine.json?_shape=array").json() == [{"tool": "Edit"}]
