"""Writing Kaldi's archives."""

import struct
from pathlib import Path


def write_ark(path, matrices, text=False):
    entries = []
    for key, matrix in matrices.items():
        if text:
            rows = "".join("\n  " + " ".join(map(str, row)) + " " for row in matrix)
            entries.append(f"{key}  [{rows}]\n".encode())
        else:
            kind = {4: "FM", 8: "DM"}[matrix.itemsize]
            sizes = b"".join(struct.pack("<bi", 4, size) for size in matrix.shape)
            entries.append(f"{key} \0B{kind} ".encode() + sizes + matrix.tobytes())
    Path(path).write_bytes(b"".join(entries))
