"""Draws the ratios that `physics-tasks bench --json` printed.

python benchmarks/plot_speed.py bench.json docs/images/speed.png
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "compiled_single_vs_dm_control": "one compiled / dm_control",
    "compiled_vs_envpool": "compiled batch / EnvPool",
    "single_vs_dm_control": "one on MuJoCo / dm_control",
    "batch_vs_envpool": "batch on MuJoCo / EnvPool",
}

if __name__ == "__main__":
    report = json.loads(Path(sys.argv[1]).read_text())
    rows = report["tasks"][::-1]
    figure = Figure(figsize=(11, 6), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, 4, sharey=True), PANELS.items(), strict=True):
        bars = axes.barh([row["task"] for row in rows], [row[key] for row in rows])
        axes.bar_label(bars, fmt="%.1f", fontsize=8, padding=2)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.margins(x=0.2, y=0.01)
        axes.set_title(f"{title}\ngeometric mean {report['geometric_mean'][key]:.1f}", fontsize=10)
    figure.savefig(sys.argv[2], dpi=90)
