"""Message content: a text or a list of blocks, and the reminders that older versions joined to it."""

from backtrail.parser import Fields

OPEN, CLOSE = "<system-reminder>", "</system-reminder>"
# From this version on, reminders are attachment records.
ATTACHMENTS_SINCE = (2, 1, 92)
_KINDS = (
    ("malware_notice", ("malicious", "malware")),
    ("task_reminder", ("TodoWrite", "todo list", "task tools")),
    ("plan_mode", ("Plan mode", "plan mode")),
    ("edited_text_file", ("was modified", "changed on disk")),
    ("instructions", ("CLAUDE.md", "claudeMd")),
    ("file_warning", ("Warning: the file",)),
)


def blocks_of(holder: Fields, name: str = "content") -> list[Fields]:
    content = holder.raw.get(name)
    if type(content) is str:
        return [Fields({"type": "text", "text": content}, holder.faults)]
    return holder.objects(name)


def text_of(blocks: list[Fields]) -> str:
    return "\n".join(filter(None, (block.text("text") for block in blocks if block.raw.get("type", "text") == "text")))


def count_images(blocks: list[Fields]) -> int:
    return sum(block.raw.get("type") == "image" for block in blocks)


def split_reminders(text: str) -> tuple[str, list[str]]:
    """The text without the reminders that open or close it on lines of their own, and those reminders."""
    if OPEN not in text:
        return text, []
    start, end = 0, len(text.rstrip())
    leading: list[str] = []
    trailing: list[str] = []
    while text.endswith(CLOSE, 0, end):
        opened = text.rfind(OPEN, 0, end)
        if opened < 0 or (opened and text[opened - 1] != "\n") or text.count(CLOSE, opened, end) > 1:
            break
        trailing.append(text[opened:end])
        end = opened
        while end and text[end - 1] == "\n":
            end -= 1
    while text.startswith(OPEN, start, end) and (closed := text.find(CLOSE + "\n", start, end)) >= 0:
        leading.append(text[start : closed + len(CLOSE)])
        start = closed + len(CLOSE)
        while text.startswith("\n", start, end):
            start += 1
    return text[start : end if trailing else None], leading + trailing[::-1]


def reminder_kind(text: str) -> str:
    opening = text[:400]
    return next((kind for kind, phrases in _KINDS if any(phrase in opening for phrase in phrases)), "reminder")
