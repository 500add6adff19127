"""The results as Markdown."""

from statistics import median

from benchmark.machine import Peak
from benchmark.rows import Row

HEADINGS = "Work|Questions|anyorder|Peer|Peer's figure|Ratio (min–max)|Target|Met|Difference"
LEGEND = (
    "Figures are medians over the rounds, and a ratio is anyorder's figure over the peer's in the "
    "same round. Percentages are shares of the matrix-multiply peak. Difference is the largest "
    "gap between the two sides' scores, probabilities (`vote`) or first losses (training)."
)


def figure(row: Row, rounds: list[float], peak: Peak) -> str:
    if not rounds:
        return ""
    value = median(rounds)
    text = f"{value:,.0f} {row.unit}" if value >= 100 else f"{value:.3g} {row.unit}"
    if best := peak.of(row.threads):
        return f"{text} ({value * row.operations / row.tokens / best:.0%})"
    return text


def cells(row: Row, peak: Peak) -> list[str]:
    ratios, target = row.ratios(), ""
    if row.target:
        unit = "" if row.peer else f" {row.unit}"
        target = f"{'≤' if row.target.is_upper else '≥'} {row.target.bound:g}{unit}"
    ratio = f"{median(ratios):#.3g}" if ratios else ""
    if len(ratios) > 1:
        ratio += f" ({min(ratios):#.3g}–{max(ratios):#.3g})"
    return [
        row.work,
        str(row.questions or ""),
        figure(row, row.ours, peak),
        row.peer,
        figure(row, row.theirs, peak) or row.note.replace("|", "/"),
        ratio,
        target,
        {True: "yes", False: "**no**", None: ""}[row.is_met()],
        "" if row.difference is None else f"{row.difference:.0e}",
    ]


def line(texts: list[str]) -> str:
    return f"| {' | '.join(texts)} |"


def markdown(results: dict[str, list[Row]], facts: dict[str, str], peak: Peak) -> str:
    headings, lines = HEADINGS.split("|"), []
    for model, rows in results.items():
        lines += [f"### {model}", "", line(headings), "|---" * len(headings) + "|"]
        lines += [*(line(cells(row, peak)) for row in rows), ""]
    lines += [LEGEND, "", *(f"- {name}: {fact}" for name, fact in facts.items())]
    for threads, rates in peak.rates.items():
        measured = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in rates.items())
        lines.append(f"- Matrix-multiply peak with {threads} thread(s), in GFLOP/s: {measured}")
    return "\n".join(lines)
