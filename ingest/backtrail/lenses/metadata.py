"""Loading metadata.yml."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

DATABASE = "backtrail"


def load_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def bundled_metadata() -> dict[str, Any]:
    """Shared between callers: copy before changing it."""
    # A wheel carries the file here; in a checkout it stands at the top.
    here = Path(__file__).parent
    path = here / "metadata.yml" if (here / "metadata.yml").exists() else here.parents[2] / "metadata.yml"
    metadata: dict[str, Any] = load_yaml(path)
    for fragment in sorted(path.with_name("metadata.d").glob("*.yml")):
        _merge(metadata, load_yaml(fragment))
    return metadata


def _merge(target: dict[str, Any], extra: dict[str, Any]) -> None:
    for key, value in extra.items():
        if isinstance(value, dict) and key in target:
            _merge(target[key], value)
        else:
            target[key] = value
