"""The records that the user's own hooks leave in a transcript."""

from backtrail.sample.conversation import Conversation
from backtrail.sample.story import Json


def hooks_for(conversation: Conversation, event: str, matcher: str = "") -> list[Json]:
    return [
        hook
        for hook in conversation.project.hooks
        if hook["event"] == event and matcher in hook.get("matcher", matcher).split("|")
    ]


def run_hooks(conversation: Conversation, event: str, matcher: str = "", tool_use_id: str = "") -> None:
    transcript = conversation.transcript
    name = f"{event}:{matcher}" if matcher else event
    for hook in hooks_for(conversation, event, matcher):
        about = {"hookName": name, "hookEvent": event, "toolUseID": tool_use_id or transcript.uuid()}
        run = {"command": hook["command"], "durationMs": transcript.wait(hook["seconds"])}
        if "context" in hook:
            text = f"{name} hook additional context: {hook['context']}"
            conversation.attach("hook_additional_context", text, content=[hook["context"]], **about)
        elif "stderr" in hook:
            conversation.attach("hook_non_blocking_error", stdout="", stderr=hook["stderr"], exitCode=1, **about, **run)
        elif "stdout" in hook:
            stdout = hook["stdout"]
            text = f"{name} hook success: {stdout}" if event == "SessionStart" else ""
            conversation.attach(
                "hook_success", text, content=stdout, stdout=stdout, stderr="", exitCode=0, **about, **run
            )


def run_stop_hooks(conversation: Conversation, objection: str = "") -> None:
    """With an `objection`, the last Stop hook sends the model back to work."""
    transcript = conversation.transcript
    conversation.fire("Stop")
    hooks = hooks_for(conversation, "Stop")
    errors = [f"[{hooks[-1]['command']}]: {objection}"] if objection else []
    if errors:
        conversation.add_user(f"Stop hook feedback:\n{errors[0]}", isMeta=True)
    transcript.add(
        "system",
        subtype="stop_hook_summary",
        hookCount=len(hooks),
        hookInfos=[{"command": hook["command"], "durationMs": transcript.wait(hook["seconds"])} for hook in hooks],
        hookErrors=errors,
        preventedContinuation=False,
        hasOutput=bool(errors),
        level="suggestion",
        toolUseID=transcript.uuid(),
    )
