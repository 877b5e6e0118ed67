"""Charts as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, HEIGHT = 780, 400
LEFT, RIGHT, TOP, BOTTOM = 56, 650, 40, 350  # the edges of the plotting area
NAMES_RIGHT, ROW_HEIGHT = 210, 16  # of a chart with a row for each case
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00")  # Okabe and Ito's, for colour-blind readers

GRID_STEPS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000)

Points = Sequence[tuple[int, float]]


def text(x: float, y: float, content: object, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(str(content))}</text>'


def opening(height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif"'
        f' font-size="13">\n<rect width="{WIDTH}" height="{height}" fill="white"/>'
    )


def line_chart(title: str, x_label: str, series: Mapping[str, Points], ceiling: tuple[str, float]) -> str:
    """Sizes lie on a logarithmic axis. The first series stands out, and `ceiling` is a dashed line."""
    points = [point for line in series.values() for point in line]
    low, high = math.log2(min(x for x, _ in points)), math.log2(max(x for x, _ in points))
    highest = max(ceiling[1], *(y for _, y in points))
    step = next(step for step in GRID_STEPS if highest <= 8 * step)
    top = step * math.ceil(highest / step)

    def across(size: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log2(size) - low) / (high - low or 1), 1)

    def up(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / top, 1)

    parts = [
        opening(HEIGHT),
        text(LEFT, TOP - 18, title, "start"),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, x_label),
    ]
    for value in range(0, top + 1, step):
        parts += [f'<path d="M{LEFT} {up(value)}H{RIGHT}" stroke="#ddd"/>']
        parts += [text(LEFT - 8, up(value) + 4, value, "end")]
    parts += [text(across(2**e), BOTTOM + 18, 2**e) for e in range(math.ceil(low), math.floor(high) + 1)]

    styles = [f'stroke="{colour}" stroke-width="{1.5 if i else 3}"' for i, colour in enumerate(COLOURS)]
    lines = [(name, line, style) for (name, line), style in zip(series.items(), styles, strict=False) if line]
    level = [(round(2**low), ceiling[1]), (round(2**high), ceiling[1])]
    for row, (name, line, style) in enumerate(
        [*lines, (ceiling[0], level, 'stroke="#555" stroke-dasharray="5 4"')]
    ):
        path = " ".join(f"{across(x)},{up(y)}" for x, y in line)
        y = TOP + 10 + 22 * row
        parts += [f'<polyline points="{path}" fill="none" {style}/>']
        parts += [f'<path d="M{RIGHT + 16} {y}h24" {style}/>', text(RIGHT + 46, y + 4, name, "start")]
    return "\n".join([*parts, "</svg>\n"])


def ratio_chart(
    title: str, groups: Mapping[str, Sequence[str]], series: Mapping[str, Mapping[str, float]]
) -> str:
    """A row for each case of each group, with a dot for its ratio in each series, on a logarithmic axis."""
    ratios = [1, *(ratio for dots in series.values() for ratio in dots.values())]
    low, high = math.floor(math.log2(min(ratios))), math.floor(math.log2(max(ratios))) + 1
    bottom = TOP + ROW_HEIGHT * sum(len(names) + 1 for names in groups.values())

    def across(ratio: float) -> float:
        return round(NAMES_RIGHT + (RIGHT - NAMES_RIGHT) * (math.log2(ratio) - low) / (high - low), 1)

    def dot(x: float, y: float, index: int) -> str:
        return f'<circle cx="{x}" cy="{y}" r="{3 if index else 5}" fill="{COLOURS[index % len(COLOURS)]}"/>'

    parts = [opening(bottom + 30), text(10, TOP - 18, title, "start")]
    for mark in (2.0**e for e in range(low, high + 1)):
        parts += [f'<path d="M{across(mark)} {TOP}V{bottom}" stroke="{"#555" if mark == 1 else "#ddd"}"/>']
        parts += [text(across(mark), bottom + 18, f"{mark:g}")]
    y = TOP
    for group, names in groups.items():
        y += ROW_HEIGHT
        parts += [text(10, y + 4, group, "start")]
        for name in names:
            parts += [
                f'<path d="M{NAMES_RIGHT} {y}H{RIGHT}" stroke="#eee"/>',
                text(NAMES_RIGHT - 10, y + 4, name, "end"),
            ]
            parts += [dot(across(dots[name]), y, i) for i, dots in enumerate(series.values()) if name in dots]
            y += ROW_HEIGHT
    for index, label in enumerate(series):
        y = TOP + 10 + 22 * index
        parts += [dot(RIGHT + 16, y, index), text(RIGHT + 26, y + 4, label, "start")]
    return "\n".join([*parts, "</svg>\n"])
