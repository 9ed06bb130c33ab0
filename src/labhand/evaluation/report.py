"""report.html: a run's result with its pictures, in one file."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

_STAGE_COLOURS = (
    "#4e79a7 #f28e2b #e15759 #76b7b2 #59a14f #edc948 #b07aa1 #ff9da7 "
    "#9c755f #bab0ac #2f4b7c #665191 #a05195 #8cd17d #d37295 #499894"
)


def render_report(result: Mapping[str, Any], folder: Path) -> str:
    def embed(name: str) -> str:
        kind = "webp" if name.endswith(".webp") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"

    stages: Counter[str] = Counter()
    overlapped: Counter[str] = Counter()
    outcomes: Counter[tuple[str, str, bool]] = Counter()
    refusals: Counter[tuple[str, str]] = Counter()
    for trial in result["trial_results"]:
        for step in trial["steps"]:
            stages.update(step["seconds"])
            overlapped.update(step["overlapped"])
            outcomes[step["outcome"], step["meaning"], step["good"]] += 1
            refusals.update({(refusal["reason"], refusal["meaning"]): refusal["count"] for refusal in step["refusals"]})
    palette = _STAGE_COLOURS.split()
    colours = {stage: palette[i % len(palette)] for i, stage in enumerate(stages)}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("labhand.evaluation"), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"embed": embed, "figure": format_figure, "chart": _chart}
    return environment.get_template("report.html").render(
        result=result, stages=stages, overlapped=overlapped, outcomes=outcomes, refusals=refusals, colours=colours
    )


def format_figure(value: object) -> str:
    if isinstance(value, list):
        return " to ".join(map(format_figure, value))
    return "–" if value is None else f"{value:.3g}" if isinstance(value, float) and abs(value) < 100 else str(value)


def _chart(series: Sequence[Sequence[float]]) -> dict[str, Any]:
    """A polyline in a box of 300 × 80, and the ranges that it spans."""
    times, values = zip(*series, strict=True)
    low, high, span = min(0.0, *values), max(0.0, *values), max(times[-1] - times[0], 1e-9)
    points = (f"{300 * (t - times[0]) / span:.1f},{80 * (high - v) / max(high - low, 1e-9):.1f}" for t, v in series)
    return {"points": " ".join(points), "low": low, "high": high, "span": span}
