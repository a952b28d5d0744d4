"""How far a long run has come, on stderr."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

# A log gets a line of progress this often, and a terminal a live bar.
LOG_EVERY_S = 30
# A step that follows the main one is shown only once it has taken this long.
BRIEF_S = 1.0


def progress_bar(
    title: str, items: Iterable[Any] | None = None, *, shown: bool = True, unit: str = "photos", **options: Any
) -> Any:
    """``options`` are tqdm's."""
    pause_s = 0.2 if shown and sys.stderr.isatty() else LOG_EVERY_S
    return tqdm(items, title, unit=f" {unit}", mininterval=pause_s, disable=not shown, **options)


def stage_bar(title: str, items: Iterable[Any] | None = None, *, unit: str, **options: Any) -> Any:
    """For one stage of many. It leaves no line on a terminal, and none in a log unless it takes long."""
    delay_s = 0 if sys.stderr.isatty() else LOG_EVERY_S
    return progress_bar(title, items, unit=unit, leave=False, delay=delay_s, **options)
