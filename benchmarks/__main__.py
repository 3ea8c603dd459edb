"""The benchmarks of generated code, in one run: `python -m benchmarks`."""

from itertools import chain

import click

from benchmarks import ciphertexts, hybrid, overheads, transforms
from benchmarks.openfhe_times import openfhe_option
from benchmarks.race import median_rows, report

COLOURS = {
    "SEAL": "#1f5fa8",
    "OpenFHE": "#e08a1e",
    "Lattigo": "#4c9a6a",
    "vfhe": "#b5484f",
    "FLINT": "#8a5fa8",
}


def draw(rows, path):
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    rows = [row for row in rows if COLOURS.keys() & row.seconds.keys()]
    figure, axes = pyplot.subplots(figsize=(8, 0.45 * len(rows) + 1), layout="constrained")
    legend = {}
    for place, row in enumerate(rows):
        peers = [peer for peer in COLOURS if peer in row.seconds]
        for number, peer in enumerate(peers):
            y = place + 0.28 * (number - (len(peers) - 1) / 2)
            legend[peer] = axes.barh(y, row.ratio(peer) - 1, 0.26, left=1, color=COLOURS[peer])
            axes.bar_label(legend[peer], [f"{row.ratio(peer):.1f}"], padding=2, fontsize=7)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row.work for row in rows], fontsize=8)
    axes.set(xlabel="the library's time over Ren's, on one thread", ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(legend.values(), legend, loc="upper right")
    figure.savefig(path, metadata={"Date": None})


@click.command()
@click.option("--chart", metavar="FILE", help="Draw the ratios here. Needs matplotlib.")
@click.option("--runs", type=click.IntRange(1), default=1, help="End with the median of so many.")
@openfhe_option
def main(chart, runs, openfhe_python):
    tables = []
    for _ in range(runs):
        parts = (each.rows("", openfhe_python) for each in (ciphertexts, hybrid))
        tables.append(report(chain(transforms.rows(), *parts)))
        overheads.main()
    rows = median_rows(tables)
    if runs > 1:
        print("The run with the median ratio, for each:", *rows, sep="\n")
    if chart:
        draw(rows, chart)


if __name__ == "__main__":
    main()
