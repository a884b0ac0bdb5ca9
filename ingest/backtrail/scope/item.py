"""One thing that a profile may keep or turn off."""

from dataclasses import dataclass

from backtrail.scope.profile import Profile
from backtrail.sources.transcripts.listings import OWN, Entry

# From a listing's category to a profile's.
PROFILE_KEY = {"skill": "skills", "agent": "agents", "instruction": "instructions", "tool": "tools"}


@dataclass(frozen=True)
class Item:
    category: str
    name: str
    chars: int | None
    alias: str | None = None
    is_own: bool = False
    importers: tuple[str, ...] = ()

    @classmethod
    def of(cls, entry: Entry) -> "Item":
        return cls(PROFILE_KEY[entry.category], entry.name, entry.chars, entry.alias, entry.origin == OWN)

    @property
    def names(self) -> list[str]:
        """Every name that a pattern may match."""
        # A skill synced from claude.ai is also known without its prefix.
        short = self.name.removeprefix("anthropic-skills:") if self.category == "skills" else None
        return [name for name in dict.fromkeys([self.name, self.alias, short]) if name]

    def is_off(self, profile: Profile) -> bool:
        if self.is_own:
            return False
        is_imported_by_off = any(profile.is_off(self.category, [path]) for path in self.importers)
        return is_imported_by_off or profile.is_off(self.category, self.names)
