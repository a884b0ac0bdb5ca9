from backtrail.evidence import open_evidence
from support.credentials import private_key_lines


def test_no_single_line_of_a_key_in_a_text_file_can_be_shown(home):
    lines = private_key_lines()
    home.write("plans/keys.md", "\n".join(lines))
    home.ingest()
    with open_evidence(home.folder) as evidence:
        file = evidence.find("keys.md")
        shown = {evidence.lines(file, number)[0].text for number in range(2, len(lines))}
    (row,) = home.lens("secrets").rows
    assert shown == {f"[masked: private-key {row['fingerprint']}]"}
