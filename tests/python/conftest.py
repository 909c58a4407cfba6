"""Fixtures that several test files use."""

import json
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

from parlearn._ranks.mpi import is_built

os.environ["PARLEARN_OVERSUBSCRIBE"] = "1"  # Tests try more threads than there are cores.

_DTYPES = {"F64": "<f8", "I64": "<i8", "F32": "<f4", "I32": "<i4", "U8": "u1"}


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets. CI must have it, so that no test is skipped unseen."""
    path = Path(os.environ.get("PARLEARN_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
    if not path.is_dir():
        reason = f"no data sets at {path}; set PARLEARN_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


class ModelParts:
    """A model file taken apart by the format's specification alone, to edit and seal again."""

    def __init__(self, path):
        raw = Path(path).read_bytes()
        (length,) = struct.unpack_from("<Q", raw)
        header, data = json.loads(raw[8 : 8 + length]), bytearray(raw[8 + length :])
        self.metadata = header.pop("__metadata__")
        self.tensors = {
            name: np.frombuffer(data[slice(*entry["data_offsets"])], _DTYPES[entry["dtype"]]).reshape(
                entry["shape"]
            )
            for name, entry in header.items()
        }

    def write(self, path, header_edits=None):
        """Write a file with a right checksum. ``header_edits`` overrides what the header says of tensors."""
        names = {np.dtype(code): name for name, code in _DTYPES.items()}
        header, data = {"__metadata__": self.metadata}, b""
        for name, tensor in self.tensors.items():
            offsets = [len(data), len(data) + tensor.nbytes]
            header[name] = {"dtype": names[tensor.dtype], "shape": tensor.shape, "data_offsets": offsets}
            header[name].update((header_edits or {}).get(name, {}))
            data += tensor.tobytes()
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)
        covered = struct.pack("<Q", len(text)) + text + data[:-4]
        Path(path).write_bytes(covered + struct.pack("<I", zlib.crc32(covered)))
        return path


@pytest.fixture(scope="session")
def model_parts():
    return ModelParts


@pytest.fixture(scope="session")
def launch():
    """The start of a command line that runs a job of so many ranks on this machine. CI must have MPI."""
    if not is_built():
        reason = "parlearn was built without MPI"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    script = Path(__file__).resolve().parents[1] / "mpi" / "launch"
    return lambda ranks: [str(script), str(ranks)]
