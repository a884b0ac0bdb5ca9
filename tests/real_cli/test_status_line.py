import json

import pytest

from support.recorded import sink

SUBSCRIPTION = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-the-mock-api"}


@pytest.mark.parametrize("own, shown", [(None, "42%until"), ('grep -q rate_limits && echo "it\'s mine"', "it'smine")])
def test_the_line_is_drawn_and_the_limits_are_recorded(rig, own, shown):
    if own:
        rig.write(rig.claude_home / "settings.json", {"statusLine": {"type": "command", "command": own}})
    rig.run("backtrail", "statusline", "install")

    def is_done(screen):
        return shown in screen and len(sink(rig.data_folder / "state", "limit-readings")) == 2

    screen = rig.converse("Hello.", is_done, rig.repo(), SUBSCRIPTION)
    assert ("42%until" in screen) == (own is None)
    rig.run("backtrail", "ingest")
    totals = json.loads(rig.run("backtrail", "lens", "limits", "--format", "json").stdout)["totals"]
    assert (totals["five_hours_used_pct"], totals["week_used_pct"]) == (42, 17)
