"""Prints the area of the triangles in a .vtu file that PETSc wrote on one rank."""

import re
import struct
import sys

head, data = open(sys.argv[1], "rb").read().split(b"<AppendedData", 1)
data = data.split(b"_", 1)[1]


def read(name):
    kind, offset = re.search(rb'type="(\w+)" Name="%s".*offset="(\d+)"' % name, head).groups()
    width = "Q" if b"UInt64" in head else "I"
    (size,) = struct.unpack_from(width, data, int(offset))
    code = {b"Float64": "d", b"Int32": "i", b"Int64": "q"}[kind]
    return struct.unpack_from(f"{size // struct.calcsize(code)}{code}", data, int(offset) + struct.calcsize(width))


positions = read(b"Position")
corners = [complex(positions[3 * v], positions[3 * v + 1]) for v in read(b"connectivity")]
triangles = zip(corners[::3], corners[1::3], corners[2::3])
print(f"{sum(abs(((b - a).conjugate() * (c - a)).imag) for a, b, c in triangles) / 2:.4f}")
