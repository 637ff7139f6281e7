"""Models that learn as data arrives, in flat memory."""

from pra.forgetting import Forgetful
from pra.streams.stream import Stream

__all__ = ["Forgetful", "Stream"]
