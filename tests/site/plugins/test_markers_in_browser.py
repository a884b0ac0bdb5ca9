from support.credentials import github_token
from support.homes import Transcript


def test_a_marker_leads_to_its_row(home, site, browse):
    transcript = Transcript()
    transcript.prompt(f"GH_TOKEN={github_token(1)}")
    transcript.answer(f"```python\nconnect({github_token(2)}, retries=3)\n```")
    home.ingest(transcript)
    page = browse(site, "/-/session/s1")
    assert "".join(page.locator("pre a").all_inner_texts()).startswith("[masked: github-token ")
    page.locator(".typed a, p a[href*=fingerprint]").first.click()
    page.wait_for_url("**/secrets?*")
    assert page.locator("tbody tr").count() == 1
    assert "GH_TOKEN (github-token)" in page.locator("tbody").inner_text()
