"""The course's text in the releases, by which work that was stored with them is recognized.

Their notebooks have no stamps, and a stored answer is the text of its option.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load_released_text() -> dict[str, Any]:
    """Return the content of released_text.json. Its digests are those of `compute_digest`.

    Returns
    -------
    dict
        "notebooks" and "cells" list the digests of released lessons and cells. "options" has the
        digests of each question's options, in order. "wordings" maps the digest of an assignment's
        current Markdown source to the released source that sets the same task. "sliders" maps the
        storage key of a demo whose slider was renamed to its released key.
    """
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())
