"""The format's number. `migrations` brings older files up to it."""

from typing import Any

FORMAT = 2
# Users hold files of the formats up to this one, so their fields are fixed for good. Set it to FORMAT on every release.
LAST_RELEASED = 2

Fields = dict[str, Any]
