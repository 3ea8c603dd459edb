"""Offsets for buffers of any size that come and go."""

from __future__ import annotations

from bisect import insort

_GRAIN = 64


def padded(size: int) -> int:
    """Polys that lay a multiple of 4096 bytes apart would fight over the same cache sets."""
    return -(-size // _GRAIN) * _GRAIN + 11 * _GRAIN * (size >= 4096)


class Arena:
    """First fit, with neighbouring gaps merged."""

    def __init__(self) -> None:
        self.size = 0
        self._gaps: list[tuple[int, int]] = []
        self._ends: dict[int, int] = {}

    def take(self, size: int) -> int:
        size, start = padded(size), self.size
        for number, (first, end) in enumerate(self._gaps):
            if end - first >= size or end == self.size:
                start = first
                self._gaps[number : number + 1] = [(first + size, end)] * (end - first > size)
                break
        self._ends[start] = start + size
        self.size = max(self.size, start + size)
        return start

    def give_back(self, start: int) -> None:
        end, apart = self._ends.pop(start), []
        for gap in self._gaps:
            if gap[1] == start or gap[0] == end:
                start, end = min(start, gap[0]), max(end, gap[1])
            else:
                apart.append(gap)
        insort(apart, (start, end))
        self._gaps = apart
