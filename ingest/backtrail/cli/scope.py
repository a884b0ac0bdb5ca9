import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import click

from backtrail.cli._output import say
from backtrail.places import DataFolder, claude_home_candidates

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
repo_option = click.option("--repo", type=_FOLDER, default=".", help="The repo. By default, the current folder.")
format_option = click.option("--format", "output", type=click.Choice(["text", "json"]), default="text")


def _claude_home() -> Path:
    return claude_home_candidates()[0]


def _say(*lines: str) -> None:
    say("\n".join(lines))


def _warnings(lines: Iterable[str]) -> list[str]:
    return [f"Warning: {line}" for line in lines]


@click.group("scope")
def command() -> None:
    """Limit what Claude is offered in a repo.

    A profile lists the skills, agents, instruction files and tools that Claude sees. Each repo picks one.

    Example: backtrail scope install && backtrail scope use writing
    """


@command.command()
def install() -> None:
    """Install the Mod, an extension of Claude Code, that enforces profiles.

    Example: backtrail scope install
    """
    from backtrail.scope import installation

    installation.install(_claude_home())
    _say(
        f"Installed the Mod in {installation.mod_folder(_claude_home())}. It loads with the next session.",
        "It changes nothing in a repo until you run `backtrail scope use NAME` there.",
        *_warnings(installation.obstacles(_claude_home(), Path.cwd())),
    )


@command.command()
def uninstall() -> None:
    """Remove the Mod, and leave profiles and repos as they are.

    Example: backtrail scope uninstall
    """
    from backtrail.scope import installation

    if installation.uninstall(_claude_home()):
        _say("Removed the Mod. Synced deny rules stay until you run `backtrail scope sync --undo` in their repo.")
    else:
        _say("The Mod is not installed.")


@command.command()
@click.argument("name")
@click.option("--repo", type=_FOLDER, help="The folder that gets the file. By default, the repo that you are in.")
def use(name: str, repo: Path | None) -> None:
    """Choose a profile for a repo, in its .claude/harness-scope.json.

    Example: backtrail scope use writing
    """
    from backtrail.scope.choice import REPO_FILE, load_profile, working_tree, write_repo_file
    from backtrail.scope.installation import obstacles
    from backtrail.scope.sync import stale_rules

    here = Path.cwd()
    repo = repo or (here if (here / REPO_FILE).exists() else working_tree(here) or here)
    choice = load_profile(name, _claude_home())
    path = write_repo_file(repo, name)
    _say(
        f'Wrote {path}. Profile "{name}" applies from the next session or /clear.',
        "`backtrail scope show` lists what it turns off. To undo, delete the file.",
        *_warnings([*obstacles(_claude_home(), repo), *stale_rules(repo, choice.profile)]),
    )


@command.command()
@repo_option
@click.option("--undo", is_flag=True, help="Remove the rules that sync added.")
@click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")
def sync(repo: Path, undo: bool, dry_run: bool) -> None:
    """Deny the tools that the profile turns off, in .claude/settings.local.json.

    Example: backtrail scope sync --dry-run
    """
    from backtrail.privacy.own_files import backup_folder
    from backtrail.scope.choice import load_choice
    from backtrail.scope.survey import survey
    from backtrail.scope.sync import Plan, SyncedSettings, plan, synced_folder

    data_folder = DataFolder.default()
    choice = None if undo else load_choice(repo, _claude_home())
    settings = SyncedSettings(synced := synced_folder(repo))
    before, wanted = settings.owned, Plan([], [])
    if choice:
        tools = survey(repo, _claude_home(), data_folder, choice.profile).of("tools")
        wanted = plan(choice.profile, [tool.name for tool in tools], settings.owned)
    settings.set_rules(wanted.rules)
    if not settings.file.changed:
        _say("Nothing to change." if choice or undo else "This repo has no profile, so there is nothing to sync.")
    elif dry_run:
        _say(settings.file.diff())
    else:
        data_folder.create()
        settings.save(backup_folder(data_folder, synced))
        _say(
            f"Updated {settings.file.path}",
            *(f"  + deny {rule}" for rule in settings.owned if rule not in before),
            *(f"  - deny {rule}" for rule in before if rule not in settings.owned),
            *(["To undo: backtrail scope sync --undo"] if settings.owned else []),
        )
    for note in wanted.notes:
        _say(note)


@command.command()
@repo_option
@click.option("--profile", "name", metavar="NAME", help="Try this profile instead of the repo's.")
@format_option
def show(repo: Path, name: str | None, output: str) -> None:
    """List what a repo's profile keeps and turns off, and which patterns match nothing.

    Example: backtrail scope show --profile writing
    """
    from backtrail.scope.choice import load_choice, load_profile
    from backtrail.scope.installation import obstacles
    from backtrail.scope.profile import Profile
    from backtrail.scope.survey import describe, gap_lines, headline, survey
    from backtrail.scope.sync import stale_rules

    home = _claude_home()
    choice = load_choice(repo, home) if name is None else load_profile(name, home)
    profile = choice.profile if choice else Profile({}, str(home))
    found = survey(repo, home, DataFolder.default(), profile)
    effects = found.effects(profile)
    warnings = [*(obstacles(home, repo) if choice else []), *stale_rules(repo, profile)]
    if output == "text":
        report = [*describe(effects), *gap_lines(found.not_measured)]
        _say(headline(choice), *_warnings(warnings), *report)
        return
    facts = {
        "profile": choice and choice.name,
        "profile_file": choice and choice.profile_file,
        "repo_file": choice and choice.repo_file,
        **{category: asdict(effect) for category, effect in effects.items()},
        "warnings": warnings,
        "not_measured": found.not_measured,
    }
    _say(json.dumps(facts, indent=2, default=str))


@command.command()
@repo_option
@click.option("--save", "name", metavar="NAME", help="Save the draft as a new profile.")
@format_option
def suggest(repo: Path, name: str | None, output: str) -> None:
    """Draft a profile from what this repo's sessions really used.

    Example: backtrail scope suggest --save shop
    """
    from backtrail.scope import suggestion
    from backtrail.scope.survey import describe, gap_lines

    draft = suggestion.draft(repo, _claude_home(), DataFolder.default())
    saved = None if name is None else suggestion.save(draft, name, _claude_home())
    if output == "json":
        _say(json.dumps({**asdict(draft), "saved_as": saved}, indent=2, default=str))
        return
    _say(
        f"A draft from {draft.sessions} session{'s' * (draft.sessions != 1)} of {draft.repo}, {draft.period}:",
        "",
        json.dumps(draft.profile, indent=2),
        *describe(draft.effects, with_kept=False),
        "",
        f"Saved as {saved}. To apply it: backtrail scope use {name}" if saved else "To keep it, add --save NAME.",
        *gap_lines(draft.not_measured),
    )
