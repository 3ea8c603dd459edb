"""Saving and loading, in safetensors files, which hold no code; and pickling."""

from __future__ import annotations

import copyreg
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ren.ckks import records
from ren.ckks.ciphertext import Ciphertext
from ren.ckks.public import PublicKeys
from ren.ckks.records import VERSION, Arrays, Description, Shapes
from ren.errors import RenError
from ren.runtime.memory import require_memory
from ren.support.files import Path, display_name, write_output, write_private

_FORMAT = "ren.ckks"
_MAX_HEADER_BYTES = 16 << 20


def _checksum(description: str, arrays: Arrays) -> str:
    """It shows damage. It is no signature: a forger can compute it too."""
    digest = sha256(description.encode())
    for name in sorted(arrays):
        digest.update(arrays[name].data)
    return digest.hexdigest()


def save(obj: object, path: Path) -> None:
    """Write parameters, keys, a ciphertext or a circuit, whole or not at all. A secret key's file
    is for its owner alone; it replaces no file, and no file replaces it."""
    description, arrays = records.to_record(obj)
    text = json.dumps(description)
    metadata = {"format": _FORMAT, "version": str(VERSION), "description": text}
    data = safetensors.numpy.save(dict(arrays), metadata | {"sha256": _checksum(text, arrays)})
    if description["kind"] == records.SECRET_KEY:
        write_private(path, data)
    elif _holds_a_secret(path):
        raise RenError(f"'{display_name(path)}' holds a secret key, which saving would destroy")
    else:
        write_output("./-" if path == "-" else path, data)


def kind_of(path: Path) -> object:
    """What a saved file says that it holds. Only its header is read."""
    with _opened(path) as (_, description):
        return description.get("kind")


def _holds_a_secret(path: Path) -> bool:
    with suppress(RenError):
        return kind_of(path) == records.SECRET_KEY
    return False


def load(path: Path) -> Any:
    """What `save` wrote. Any other file is refused with a `RenError`."""
    with _opened(path) as (file, description):

        def fetch(shapes: Shapes) -> Arrays:
            names = file.keys()
            slices = zip(names, map(file.get_slice, names), strict=True)
            if shapes != {name: (it.get_dtype(), it.get_shape()) for name, it in slices}:
                raise ValueError("its arrays are not those that its description calls for")
            require_memory(3 * os.path.getsize(path))  # As read, as polys, and what seeds grow to.
            arrays, metadata = {name: file.get_tensor(name) for name in names}, file.metadata()
            if metadata.get("sha256") != _checksum(metadata["description"], arrays):
                raise ValueError("its checksum does not match")
            return arrays

        return records.from_record(description, fetch)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Description]]:
    """The file, of which only the header has been read. Every fault becomes a `RenError`."""
    name = display_name(os.fsdecode(path))
    foreign = RenError(f"'{name}' is not a file that ckks.save wrote")
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise foreign
        with open(path, "rb") as raw:
            start = raw.read(9)
            if start[8:] != b"{" or int.from_bytes(start[:8], "little") > _MAX_HEADER_BYTES:
                raise foreign
            # By descriptor, since the library takes only names that are UTF-8.
            with safe_open(f"/dev/fd/{raw.fileno()}", "numpy") as file:
                metadata = file.metadata() or {}
                if metadata.get("format") != _FORMAT:
                    raise foreign
                _check_version(metadata.get("version", ""), f"'{name}'")
                if not isinstance(description := json.loads(metadata.get("description", "")), dict):
                    raise ValueError("it has no description")
                yield file, description
    except OSError as error:
        raise RenError(f"cannot open input file '{name}': {error.strerror or error}") from None
    except (SafetensorError, ValueError, RecursionError) as error:
        raise RenError(f"'{name}' is damaged or cut short: {error!s:.300}") from None


def _check_version(version: str, subject: str) -> None:
    if version != str(VERSION):
        raise RenError(
            f"{subject} is of version {version!r:.20}, but this Ren reads only version {VERSION}; "
            "upgrade Ren"
        )


def _unpickle(version: int, description: Description, arrays: Arrays) -> Any:
    """Stored pickles name this function, so it keeps its name and its arguments."""
    _check_version(str(version), "this pickle")
    return records.from_record(description, lambda _: arrays)


for _kind in (PublicKeys, Ciphertext):
    copyreg.pickle(_kind, lambda saved: (_unpickle, (VERSION, *records.to_record(saved))))
