"""Replace credentials with a marker before text leaves the archive. docs/privacy.md lists the shapes and limits."""

from backtrail.masking.records import mask_json
from backtrail.masking.text import Secret, mask_text, may_hold_secret

# Raise this when a change alters what is masked: indexes are then rebuilt.
MASKING_VERSION = 2

__all__ = ["MASKING_VERSION", "Secret", "mask_json", "mask_text", "may_hold_secret"]
