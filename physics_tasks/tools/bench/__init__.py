"""Speed beside peers. Timings drift, so contestants take short turns within one run."""

import math
import statistics
from collections.abc import Collection

Figures = dict[str, float]

# Each ratio's numerator and denominator.
_RATIOS = {
    "single_vs_dm_control": ("single", "dm_control"),
    "batch_vs_envpool": ("batch", "envpool"),
    "batch_vs_bare": ("batch", "bare_batch"),
    "compiled_single_vs_dm_control": ("compiled_single", "dm_control"),
    "compiled_vs_envpool": ("compiled", "envpool"),
    "compiled_vs_batch": ("compiled", "batch"),
    "compiled_physics_vs_bare": ("compiled_physics", "bare_batch"),
    "vs_dm_control": ("dm_control_ms", "builtin_ms"),
    "vs_warp": ("warp_ms", "builtin_ms"),
    "threads_vs_one": ("batch_fps", "batch_one_thread_fps"),
}


def with_ratios(row: Figures) -> Figures:
    """One task's figures, and the ratios of those that are present."""
    return row | {name: row[a] / row[b] for name, (a, b) in _RATIOS.items() if {a, b} <= row.keys()}


def geometric_means(rows: Collection[Figures]) -> Figures:
    """Each column's geometric mean, over the rows that have it."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row[name] for row in rows if name in row] for name in names}
    return {
        name: statistics.geometric_mean(values)
        for name, values in columns.items()
        if all(0 < value < math.inf for value in values)
    }
