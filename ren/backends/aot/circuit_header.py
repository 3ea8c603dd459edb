"""What a header says about circuits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ren.backends.aot import c_text
from ren.backends.aot.abi import ClientExport, MessageStatus, ServerExport, Status
from ren.scheme.messages import Layout, Shape
from ren.scheme.params import Params

STATUS_TEXT = "ren_status_text"
_MEANINGS = {
    MessageStatus.WRONG_SIZE: "An input is too short or too long, or an output has no room.",
    MessageStatus.WRONG_KIND: "An input is not the kind of message that belongs there.",
    MessageStatus.OTHER_PARAMETERS: "A message has other parameters than the circuit.",
    MessageStatus.OTHER_CIRCUIT: "The keys, or a length, level or type, suit another circuit.",
    MessageStatus.OTHER_KEY: "A ciphertext is of another secret key than the keys.",
    MessageStatus.DAMAGED: "A message does not match its checksum, or its noise is no size.",
    MessageStatus.OUT_OF_RANGE: "A value is NaN, or too large for the parameters.",
    MessageStatus.NO_RANDOMNESS: "The system gave no random bytes.",
}
_RULES = """\
/* How to call a circuit:
 *
 * Messages. Keys and ciphertexts are messages, which Python's ren.ckks.wire packs and unpacks. One
 * is this header and then polys, each as its NTT, in little-endian words. It is aligned to 8 bytes,
 * and is faster if it is aligned to REN_ALIGNMENT. Several ciphertexts follow each other. */"""
_HEADER = """\
struct ren_message_header {
  /* RENKEYS1: a circuit's keys. RENENCK1: an encryption key. RENCIPH1: a ciphertext.
   * RENRESI1: a residual, which is the error of a bootstrap, for decrypting to check. */
  char magic[8];
  /* The sum, modulo 2^64, of 2 * i + 1 times the message's word i, from i = 2 on. */
  uint64_t checksum;
  /* Fingerprints: of the parameters, and of the secret key. */
  uint8_t params[8], key[16];
  /* Of a ciphertext. For keys, these 8 bytes are a hash of which polys follow. */
  uint32_t length;
  uint8_t level, is_complex;
  uint16_t residuals; /* How many of those that come before it are its own. */
  /* Of a ciphertext: its error's deviation, and the largest error that is promised, or 0. */
  double noise, tolerance;
};"""


def common(meanings: Mapping[Status, str]) -> str:
    every = [*meanings.items(), *_MEANINGS.items()]
    cases = "".join(f'  case REN_{each.name}: return "{text}";\n' for each, text in every)
    explain = (
        f"static inline const char *{STATUS_TEXT}(int status) {{\n  switch (status) {{\n{cases}"
        '  default: return "This is no status.";\n  }\n}'
    )
    body = "\n\n".join([_HEADER, c_text.statuses(_MEANINGS), explain])
    return f"{_RULES}\n\n#ifndef REN_MESSAGE_LAYOUT\n#define REN_MESSAGE_LAYOUT 1\n{body}\n#endif"


def _params(macro: str, params: Params) -> str:
    return (
        f"/* {repr(params)[1:-1]}.\n * A ciphertext of L limbs has the first L moduli. */\n"
        f'#define {macro}_PARAMS "{params.fingerprint}"\n'
        f"#define {macro}_DEGREE {params.n}\n"
        f"#define {macro}_MODULI {c_text.primes(params.key_ring.moduli)}"
    )


def _size(macro: str, layouts: Sequence[Layout], lines: Sequence[str]) -> str:
    size = sum(layout.size for layout in layouts)
    return f"{c_text.comment(lines)}\n#define {macro}_SIZE ((size_t){size})"


def _ciphertext(layout: Layout) -> str:
    length, level, is_complex, _ = Shape.of(layout.header.shape)
    values = f"{length} {'complex' if is_complex else 'real'} value{'s' * (length > 1)}"
    return f"{values} at level {level}: c0 and c1, of {len(layout.rings[0].moduli)} limbs."


def _keys(macro: str, export: ServerExport) -> str:
    """A poly's name is that of its key, and its own. A bootstrap's keys have other primes."""
    rings = [*dict.fromkeys([export.params.key_ring, *export.keys.rings])]
    moduli = {ring: f"{macro}_MODULI{number or ''}" for number, ring in enumerate(rings)}
    polys = zip((name.rsplit(" ", 1) for name in export.key_names), export.keys.rings, strict=True)
    lines = [
        f"{key}: {', '.join(name for (_, name), _ in group)}, under all of {moduli[ring]}."
        for (key, ring), group in groupby(polys, lambda it: (it[0][0], it[1]))
    ]
    macros = [f"#define {moduli[ring]} {c_text.primes(ring.moduli)}\n" for ring in rings[1:]]
    return "".join(macros) + _size(f"{macro}_KEYS", [export.keys], lines or ["Only the header."])


def server_parts(export: ServerExport) -> Iterator[str]:
    macro, keys = export.symbol.upper(), ["const void *keys", "size_t keys_size"]
    yield _params(macro, export.params)
    yield _keys(macro, export)
    yield _size(f"{macro}_ARGUMENTS", export.arguments, list(map(_ciphertext, export.arguments)))
    lines = [f"Residuals, one for each bootstrap: {len(export.residuals)}."] * bool(
        export.residuals
    )
    lines += map(_ciphertext, export.results)
    yield _size(f"{macro}_RESULTS", [*export.residuals, *export.results], lines)
    given = ["const void *arguments", "size_t arguments_size"]
    yield from c_text.both_declarations(
        export, [*keys, *given, "void *results", "size_t results_size"]
    )
    yield (
        "/* Every check of the keys alone, also with --no-check. */\n"
        + c_text.declaration("int", export.check_symbol, keys)
    )


def client_parts(export: ClientExport) -> Iterator[str]:
    macro, primes = export.symbol.upper(), f"the first {len(export.key.rings[0].moduli)} moduli"
    yield _params(macro, export.params)
    yield _size(f"{macro}_KEY", [export.key], [f"The encryption key: b and a, under {primes}."])
    yield _size(f"{macro}_CIPHERTEXT", [export.ciphertext], [_ciphertext(export.ciphertext)])
    yield (
        "/* How many doubles it takes, two for a complex value; and a value's largest size. */\n"
        f"#define {macro}_COUNT {export.count}\n"
        f"#define {macro}_LIMIT {2.0**export.params.value_bits!r}\n"
        f"#define {macro}_WORKSPACE_SIZE ((size_t){export.workspace_size})"
    )
    parameters = [
        *("const void *key", "size_t key_size", "const double *values", "size_t count"),
        *("void *ciphertext", "size_t ciphertext_size", *c_text.WORKSPACE_PARAMETERS),
    ]
    yield (
        "/* It draws from getentropy, and leaves the workspace cleared. */\n"
        + c_text.declaration("int", export.symbol, parameters)
    )
