"""Damage to a text, of the kinds that people and broken programs do."""

import re
from functools import lru_cache

TOKEN = re.compile(r'"[^"\n]*"|-?\d+(?![\w.])|[%^@!#]?[\w.$-]+|\s+|.', re.DOTALL)

_NUMBERS = [0, 1, -1, 2, 3, 4, 7, 8, 16, 17, 63, 64, 65, 97, 128, 4096]
_NUMBERS += [sign * 2**bits + by for bits in (31, 32, 63, 64) for sign in (1, -1) for by in (0, -1)]
_ODDITIES = [
    *"()[]{}<>,:=\"'\\%@!#^*?-+./\n\t\0",
    *("->", "//", "0x", "1e999", "-0.0", "1.5", "nan", "NaN", "true", "null", "unit", "[]", "{}"),
    *('""', '"\\ff"', '"\\00"', '"\\ud800"', '"<&\\22"', "é", "²", "٣", "\u2028", "\ufeff", "😀"),
    *("9" * 30, "9" * 5000, "0x" + "f" * 5000, "[" * 2000, "(" * 2000, "{" * 2000, "x" * 5000),
]


@lru_cache(maxsize=4096)
def _sort(token):
    if token.lstrip("-").isdigit():
        return "number"
    if token[0].isalpha():
        return "op" if "." in token else "word"
    return token[0] if token[0] in '%^@!#"' else "blank" if token.isspace() else "mark"


@lru_cache(maxsize=4096)
def _tokens(text):
    """All of them, the places of those that are not blank, and the tokens of each sort."""
    tokens, by_sort = TOKEN.findall(text), {}
    for token in tokens:
        by_sort.setdefault(_sort(token), []).append(token)
    return tokens, [at for at, token in enumerate(tokens) if not token.isspace()], by_sort


def mutated(rng, corpus):
    """One of the texts with a few edits. It is never the text itself."""
    text = original = rng.choice(corpus)
    while text == original:
        for _ in range(rng.choice([1, 1, 1, 1, 2, 3])):
            edit = rng.choice([_like_for_like, _from_nearby, _edit_tokens] * 2 + [_edit_lines])
            text = edit(rng, text, rng.choice([original, original, rng.choice(corpus)]))
            text = text if text.strip() else original
    return text


def _like_for_like(rng, text, donor):
    tokens, places, _ = _tokens(text)
    tokens = list(tokens)
    at = next((at for at in rng.choices(places, k=6) if _sort(tokens[at]) != "mark"), places[0])
    sort = _sort(tokens[at])
    if sort == "number" and rng.random() < 0.7:
        tokens[at] = str(rng.choice(_NUMBERS))
    else:
        tokens[at] = rng.choice(_tokens(donor)[2].get(sort, _ODDITIES))
    return "".join(tokens)


def _from_nearby(rng, text, donor):
    """Another value, op or small number. These get past the verifier most often."""
    tokens, places, _ = _tokens(text)
    sort = rng.choice(["%", "%", "op", "number"])
    places = [at for at in places if _sort(tokens[at]) == sort] or places
    number = rng.randrange(len(places))
    new = tokens[rng.choice(places[max(number - 6, 0) : number + 2])]
    if sort == "number" and rng.random() < 0.7:
        new = str(rng.randint(-2, 9))
    return "".join([*tokens[: places[number]], new, *tokens[places[number] + 1 :]])


def _edit_tokens(rng, text, donor):
    tokens, places, _ = _tokens(text)
    at, others = rng.choice(places), _tokens(donor)[0]
    start, count, token = rng.randrange(len(others)), rng.choice([1, 1, 2, 3, 6]), tokens[at]
    cut = rng.randint(0, len(token))
    new, removed = rng.choice(
        [
            ([], count),
            ([], len(tokens)),
            (tokens[at : at + count], 0),
            (others[start : start + count], rng.choice([0, count])),
            ([rng.choice(_ODDITIES)], 1),
            ([token[:cut], rng.choice(_ODDITIES), token[cut:]], 1),
        ]
    )
    return "".join([*tokens[:at], *new, *tokens[at + removed :]])


def _edit_lines(rng, text, donor):
    lines = text.split("\n")
    line = rng.choice([lines.pop, lines.__getitem__])(rng.randrange(len(lines)))
    if rng.random() < 0.7:
        lines.insert(rng.randint(0, len(lines)), rng.choice([line, rng.choice(donor.split("\n"))]))
    return "\n".join(lines)


def mutated_bytes(rng, data):
    at = rng.randrange(len(data))
    new = rng.choice([b"", b"\0", b"\xff" * 4, bytes([data[at] ^ 1 << rng.randrange(8)])])
    return data[:at] + new + data[at + rng.choice([len(new) or 1] * 5 + [len(data)]) :]
