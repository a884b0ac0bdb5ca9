"""Replace credentials with a marker before text leaves the archive. docs/privacy.md lists the shapes and limits.

Rules find a secret by its shape or its name. Within `known.applying`, the values that they found anywhere are masked
too, and each marker has its secret's fingerprint. An ingest and `open_evidence` both see to that.
"""

from backtrail.masking.records import mask_json
from backtrail.masking.rule import MARKER, Secret
from backtrail.masking.text import mask_text, may_hold_secret

# Raise this when a change alters what is masked: indexes are then rebuilt.
MASKING_VERSION = 3

__all__ = ["MARKER", "MASKING_VERSION", "Secret", "mask_json", "mask_text", "may_hold_secret"]
