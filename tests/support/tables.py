"""What each kind of table holds, in plain integers."""

import struct


def reverse(index, n):
    return int(f"{index:0{n.bit_length() - 1}b}"[::-1], 2)


def least_root(n, prime):
    candidates = (pow(base, (prime - 1) // (2 * n), prime) for base in range(2, prime))
    root = least = power = next(c for c in candidates if pow(c, n, prime) == prime - 1)
    for _ in range(n):
        power = power * root * root % prime
        least = min(least, power)
    return least


def factor(table, value):
    prime = table.prime
    if table.element == "f64":
        return struct.unpack("<Q", struct.pack("<d", value - prime * (2 * value > prime)))
    if table.element == "i52":
        return (value << 52) // prime, (value << 104) // prime % 2**52
    if table.in_pieces:
        pieces = (divmod((value << shift) % prime, 1 << 31) for shift in (31, 63))
        return [high << 32 | low for high, low in pieces]
    return value, (value << int(table.element[1:])) // prime


def twiddles(table):
    n, prime, lanes = table.n, table.prime, table.lanes
    psi = pow(least_root(n, prime), -1 if table.kind == "intt" else 1, prime)
    roots = [pow(psi, reverse(i, n), prime) for i in range(n)]
    if table.kind == "intt":
        roots[:2] = [root * pow(n, -1, prime) % prime for root in roots[:2]]
    words = [word for root in roots[: n // lanes] for word in factor(table, root)]
    for first in range(n // lanes, 2 * n // lanes, lanes):
        for stage in range(lanes.bit_length() - 1):
            for block in range(1 << stage):
                vector = [factor(table, roots[(first + i << stage) + block]) for i in range(lanes)]
                words += [word for column in zip(*vector, strict=True) for word in column]
    return words


def short_twiddles(table):
    n, prime, lanes, length = table.n, table.prime, table.lanes, table.n // table.twists
    psi = pow(least_root(n, prime), -1 if table.kind == "intt" else 1, prime)
    scale = pow(n, -1, prime) if table.kind == "intt" else 1
    values = [
        pow(psi, (2 * reverse(slot, n) + 1) * (half + lane), prime) * scale % prime
        for slot in range(0, n, length)
        for half in (0, length // 2)
        for lane in range(lanes)
    ]
    halves = [lanes >> stage for stage in range(1, lanes.bit_length())]
    blocks = [*range(n // lanes), *(i // half for half in halves for i in range(length // 2))]
    values += [pow(psi, reverse(block, n), prime) for block in blocks]
    planes = zip(*(factor(table, value) for value in values), strict=True)
    return [word for plane in planes for word in plane]


def reference(table):
    n, kind, exponent = table.n, table.kind, table.exponent
    if kind in ("ntt", "intt"):
        return short_twiddles(table) if table.twists else twiddles(table)
    if kind == "dense":
        data, size = bytes.fromhex(table.words), int(table.element[1:]) // 8
        return [int.from_bytes(data[i * size : (i + 1) * size], "little") for i in range(n)]
    # Slot i holds the value at psi^points[i].
    points = [2 * reverse(i, n) + 1 for i in range(n)]
    slots = {point: i for i, point in enumerate(points)}
    if kind == "monomial":
        psi = least_root(n, table.prime)
        return [pow(psi, point * exponent, table.prime) for point in points]
    if kind == "permute":
        return [slots[point * exponent % (2 * n)] for point in points]
    if kind == "evaluate":
        return [slots[(2 * j + 1) * exponent % (2 * n)] for j in range(n)]
    if kind == "interpolate":
        place = {(2 * j + 1) * exponent % (2 * n): j for j in range(n)}
        return [place[point] for point in points]
    assert kind == "substitute"
    sources = {j * exponent % n: (j, j * exponent // n % 2) for j in range(n)}
    return [sources[i][part] for part in (0, 1) for i in range(n)]
