"""A session or a subagent as ordered turns, one page at a time, from the index alone."""

from backtrail.conversation.pages import Conversation, Page
from backtrail.conversation.parts import Part
from backtrail.conversation.thread import Location, location_of
from backtrail.conversation.turns import Turn

__all__ = ["Conversation", "Location", "Page", "Part", "Turn", "location_of"]
