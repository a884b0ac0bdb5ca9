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
    return metadata
