"""Meshes and point clouds from PLY, OBJ and STL files."""

import os
import re
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from palmcore.errors import PalmcoreError
from palmcore.io.depth import MESH_SUFFIXES, opened

MAX_VERTICES = 20_000_000


class Mesh(NamedTuple):
    """Vertices of shape (n, 3) and triangles of their indices. A point cloud has no triangles."""

    vertices: NDArray[np.float64]
    faces: NDArray[np.int64]


def is_mesh(source: object) -> bool:
    """Whether a source is a path with a mesh's suffix, or a PLY file's bytes."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in MESH_SUFFIXES
    return isinstance(source, bytes) and source.startswith(b"ply")


def read_mesh(source: Any) -> Mesh:
    """Read a PLY, OBJ or STL file, or a PLY file's bytes. Needs the ``mesh`` extra."""
    if isinstance(source, Mesh):
        return source
    if isinstance(source, bytes):
        name, kind = "the mesh", "ply"
    else:
        name, kind = os.fspath(source), Path(source).suffix.lower()[1:]
    try:
        import trimesh
    except ImportError:
        raise PalmcoreError(f"reading {name} needs: pip install 'palmcore[mesh]'") from None
    with opened(source, name) as file:
        if (count := _count_vertices(file, kind)) > MAX_VERTICES:
            raise PalmcoreError(
                f"{name} has {count:,} vertices, over the limit of {MAX_VERTICES:,}"
            )
        file.seek(0)
        shape = trimesh.load(file, kind, process=False, skip_materials=True)
        if isinstance(shape, trimesh.Scene):
            shape = trimesh.util.concatenate(shape.dump())
        faces = getattr(shape, "faces", ())
        return Mesh(
            np.asarray(shape.vertices, np.float64).reshape(-1, 3),
            np.asarray(faces, np.int64).reshape(-1, 3),
        )


def _count_vertices(file: IO[bytes], kind: str) -> int:
    """The count, without parsing. STL lists only triangles, of which there are two a vertex."""
    if kind == "ply":
        declared = re.search(rb"element\s+vertex\s+(\d+)", file.read(1 << 16))
        return int(declared[1]) if declared else 0
    if kind == "stl":
        triangles = int.from_bytes(file.read(84)[80:], "little")
        if file.seek(0, os.SEEK_END) == 84 + 50 * triangles:
            return triangles // 2
        file.seek(0)
    marker, each = (b"\nv ", 1) if kind == "obj" else (b"endfacet", 2)
    return sum(chunk.count(marker) for chunk in iter(lambda: file.read(1 << 24), b"")) // each
