"""The lines around one on the evidence page, each in brief."""

from backtrail.evidence import Line
from backtrail.lenses.terminal import printable


def describe(line: Line) -> tuple[str, str]:
    """What kind of record a neighbour is, and a little of what it says."""
    record = line.record
    if record is None:
        return "not JSON" if line.text.strip() else "blank", printable(line.text[:200])
    kind = next((str(record[key]) for key in ("type", "event", "hook_event_name") if key in record), "record")
    value: object = record
    for step in "message", "attachment", "content", 0, "content", "text", "thinking", "input":
        if isinstance(value, dict) and value.get(step):
            value = value[step]
        elif isinstance(value, list) and step == 0 and value:
            value = value[0]
    said = line.text if value is record else value if isinstance(value, str) else _brief(value)
    return printable(kind[:40]), printable(" ".join(said[:400].split())[:200])


def _brief(value: object) -> str:
    items = value.values() if isinstance(value, dict) else ()
    return " ".join(item[:200] for item in items if isinstance(item, str))
