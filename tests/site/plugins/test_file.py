import html
import re
import shlex

import pytest

from datasette_backtrail.rendering.addresses import file_url
from support.user_files import Work

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.mark.posix("< and > in a file name")
def test_the_page_masks_and_escapes_and_its_command_gives_the_true_bytes(home, site, tmp_path, monkeypatch):
    name, original = "it's <i>.txt", f"<script>{TOKEN}</script>\r\nold\r\n".encode()
    work = Work({name: original}, backs_up=True, cwd=str(tmp_path))
    edit = work.edit(name, "old", "new")
    work.save(home)
    (tmp_path / "unrecorded").write_text("x")
    for arguments in {}, {"before": edit}, {"version": 2, "against": 1}, {"version": 1}:
        page = site.get(file_url(work.path(name), **arguments)).text
        assert TOKEN not in page and "&lt;script&gt;" in page and "<i>.txt" not in page
    monkeypatch.chdir(tmp_path)
    home.run(*shlex.split(html.unescape(re.search(r'data-copy="backtrail ([^"]*)"', page)[1])))
    assert (tmp_path / f"{name}.v1").read_bytes() == original
    assert "it&#39;s &lt;i&gt;.txt</a>" in site.get(file_url(work.cwd)).text
    for address in file_url(work.path("unrecorded")), file_url(work.path(name), version=3), "/-/file":
        site.get(address, status=404)


def test_a_stale_version_and_a_part_are_shown_as_such(home, site):
    work = Work({"stale": b"a\n", "long": b"1\n2\n3\n"})
    work.read("stale")
    work.read("long", 2, 1)
    work.shell("sed -i s/a/b/ stale; rm stale long unseen")
    work.save(home)
    for name, words in ("stale", "an older version"), ("long", "only lines 2 to 2 of 4"), ("unseen", "never seen"):
        page = site.get(file_url(work.path(name))).text
        assert "It cannot be brought back" in page and words in page


def test_the_walk_from_the_overview_to_a_deleted_file(browse, sample_site):
    page = browse(sample_site)
    page.locator("#incidents").get_by_role("link", name="Deleted notes/north-feed.md").click()
    page.locator("article.incident li", has_text="north-feed.md").last.get_by_role("link", name="Turn").click()
    page.locator("details[open] .file-links").get_by_role("link", name="north-feed.md").click()
    assert "It can be brought back as it was before" in page.locator(".outcome").inner_text()
    assert "Deleted" in page.locator("#timeline li").last.inner_text()
    assert page.locator("#version h2").inner_text().startswith("Version 1 of 1")
    assert "north-feed.md --version 1 -o" in page.locator("#version .copyable").inner_text()
    assert page.locator("#blame [data-line]").count() > 1
