"""Timing Ren and its peers in turns, so that a busy machine slows them alike."""

import os
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    seconds: dict
    """By contender. "Ren" is always there."""
    least: float = 0
    """Seconds, at this machine's measured limit."""
    note: str = ""

    def ratio(self, peer):
        return self.seconds[peer] / self.seconds["Ren"]

    def __str__(self):
        peers = [
            f"{name} {seconds * 1e3:.3f} ms ({self.ratio(name):.2f}x)"
            for name, seconds in self.seconds.items()
            if name != "Ren"
        ]
        ours = self.seconds["Ren"]
        limit = [f"{self.least / ours:.0%} of the limit"] if self.least else []
        rest = "   ".join([*limit, *peers, self.note]).rstrip()
        return f"{self.work:<46} Ren {ours * 1e3:8.3f} ms   {rest}"


def check(is_right, what):
    if not is_right:
        raise SystemExit(f"wrong result: {what}; nothing was timed")


def timed(action):
    start = perf_counter()
    action()
    return perf_counter() - start


def race(contenders, seconds=2.0, timer=timed):
    """The best time of each. In every round each runs three times in a row."""
    best = dict.fromkeys(contenders, float("inf"))
    end, rounds = perf_counter() + seconds, 0
    while rounds < 2 or perf_counter() < end:
        for name, action in contenders.items():
            best[name] = min(best[name], *(timer(action) for _ in range(3)))
        rounds += 1
    return best


@contextmanager
def threads(count):
    before = os.environ.get("REN_THREADS")
    os.environ["REN_THREADS"] = str(count)
    try:
        yield
    finally:
        os.environ["REN_THREADS"] = before or ""


def report(rows):
    """Print each row as it comes. Ren has one thread unless a row says otherwise."""
    done = []
    with threads(1):
        for row in rows:
            print(row, flush=True)
            done.append(row)
    return done


def median_rows(tables):
    """For each work, the whole row whose ratio to its first peer is the (lower) median."""

    def first_ratio(row):
        return row.ratio(next(name for name in row.seconds if name != "Ren"))

    return [
        sorted(rows, key=first_ratio)[(len(rows) - 1) // 2] for rows in zip(*tables, strict=True)
    ]
