"""What a project declares about its skills: the chains that they should run in, and a harness's catalogue of them."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from backtrail.books.folders import find_books, owner_of
from backtrail.errors import BacktrailError
from backtrail.parser import (
    Change,
    Claim,
    Fields,
    Owner,
    Parser,
    Role,
    Root,
    Row,
    Source,
    Surroundings,
    Table,
    Unit,
    identity,
    sql_beside,
)
from backtrail.projects import path_of_its_system


def _project_of_chains(record: Fields, source: Source) -> Owner:
    """Chains that a harness declares are found through its books, and stay with them."""
    folder = path_of_its_system(source.root)
    return Owner(project=str(folder.parent) if folder.name == ".claude" else None)


NAME = "skill-chains.yaml"
PROJECT_CHAINS = Claim(
    "skill_chains",
    (NAME,),
    Change.SNAPSHOT,
    Unit.TEXT,
    root="project skill chains",
    role=Role.SETTINGS,
    owner=_project_of_chains,
)
USER_CHAINS = Claim("user_skill_chains", (NAME,), Change.SNAPSHOT, Unit.TEXT, root="user skill chains")
CATALOGUE = Claim("harness_skill", ("*/skills/*/SKILL.md",), Change.SNAPSHOT, Unit.TEXT, root="harness plugins")

_NAME_IN_FRONT_MATTER = re.compile(r"---[ \t]*\n(?:(?!---).*\n)*?name:[ \t]*[\"']?([^\"'\s]+)")


def find_declarations(surroundings: Surroundings) -> Iterator[Root]:
    projects = surroundings.projects if surroundings.discover else []
    books = [book.path for book in find_books(surroundings)]
    harnesses = {Path(owner_of(str(book)), below) for book in books for below in ("", "harness")}
    harnesses |= {book.parent for book in books}
    for_all = set(surroundings.own_homes)
    if surroundings.discover and (named := os.environ.get("HARNESS_SKILL_CHAINS")):
        for_all.add(Path(os.path.realpath(os.path.expanduser(named))).parent)
    for_one = {harness / "data" for harness in harnesses}
    for_one |= {project / below for project in projects for below in ("harness/data", ".claude")}
    for claim, folders in (USER_CHAINS, for_all), (PROJECT_CHAINS, for_one - for_all):
        yield from (Root(claim.root, folder) for folder in folders if os.path.isfile(folder / NAME))
    yield from (
        Root(CATALOGUE.root, harness / "plugins") for harness in harnesses if os.path.isdir(harness / "plugins")
    )


def declared_rows(record: Fields, source: Source) -> Iterator[Row]:
    text, folder = record.text("text") or "", path_of_its_system(source.root).parent
    folder = folder.parent if folder.name in ("harness", ".harness") else folder
    if source.kind != CATALOGUE.kind:
        yield from _hops(text, source, None if source.kind == USER_CHAINS.kind else str(folder))
    elif (skill := source.name.split("/")[2]) not in ("_shared", "common"):
        named = _NAME_IN_FRONT_MATTER.match(text)
        yield "harness_skills", {"skill": skill, "name": named[1] if named else None, "place": str(folder)}


def _hops(text: str, source: Source, folder: str | None) -> Iterator[Row]:
    from backtrail.parser.user_yaml import read_yaml

    def problem(why: str) -> Row:
        path = f"{source.root}/{source.name}"
        key = identity(path, source.version, why)
        return "problems", {"kind": "damaged_file", "path": path, "detail": why, "identity": key}

    try:
        document = read_yaml(text.encode(), as_text=True)[0] or {}
    except BacktrailError as error:
        yield problem(f"Its chains were left out: {error}")
        return
    chains = document.get("chains") or [] if isinstance(document, dict) else None
    if not isinstance(chains, list):
        yield problem("It should hold `chains:`, followed by a list of chains")
        return
    for number, chain in enumerate(chains, 1):
        if not (isinstance(chain, list) and all(isinstance(step, str) and step for step in chain)):
            yield problem(f"Chain {number} is not a list of skill names, and was left out")
            continue
        for hop, (earlier, later) in enumerate(pairwise(step.removeprefix("/") for step in chain), 1):
            yield (
                "skill_chains",
                {"chain": number, "hop": hop, "from_skill": earlier, "to_skill": later, "place": folder},
            )


PARSER = Parser(
    "skill-chains",
    version=1,
    claims=(PROJECT_CHAINS, USER_CHAINS, CATALOGUE),
    parse=declared_rows,
    schema=sql_beside(__file__, "skill_chains.sql"),
    tables=(Table("skill_chains", ("source_id", "chain", "hop")), Table("harness_skills", ("source_id",))),
    find_roots=find_declarations,
)
