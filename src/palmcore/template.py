"""Templates and their byte format, which docs/formats.md sets out."""

import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore.errors import PalmcoreError
from palmcore.quality import Measures, Quality, rate

Kind = Literal["image", "depth"]

_FORMAT = _ext.elastic.FORMAT
FORMAT_VERSION, EXTRACTOR = _FORMAT["version"], _FORMAT["extractor"]
MAX_BANDS = _FORMAT["most bands"]
_CODE_BYTES, _MEASURES_AT, _RECORD_BYTES = _FORMAT["code"], _FORMAT["measures"], _FORMAT["record"]
MAX_NAME_BYTES = 32

_MAGIC = b"PALM"
_KINDS: tuple[Kind, ...] = ("image", "depth")
# Magic, format version, extractor, kind, whether a shape follows, bands, bytes of band names.
_HEADER = struct.Struct("<4sHHBBBH")
# The CRC-32 of any bytes followed by their own CRC-32.
_CRC_RESIDUE = 0x2144DF1C


@dataclass(frozen=True, eq=False)
class Layout:
    """Where things are in the bytes of all templates that have the same header."""

    header: bytes
    kind: Kind
    bands: dict[str, int]
    shape: int | None
    size: int


def read_layout(data: bytes) -> Layout:
    """The layout of a template's bytes, once they have proved whole."""
    if data[:4] != _MAGIC or len(data) < _HEADER.size:
        raise PalmcoreError("these bytes are not a palmcore template")
    layout = _parse_header(data[: _HEADER.size + data[11] + 256 * data[12]])
    if len(data) != layout.size:
        raise _damaged(f"it has {len(data)} bytes instead of {layout.size}")
    if zlib.crc32(data) != _CRC_RESIDUE:
        raise _damaged("its checksum is wrong")
    return layout


@lru_cache(maxsize=64)
def _parse_header(header: bytes) -> Layout:
    _, version, extractor, *_ = _HEADER.unpack_from(header)
    if version != FORMAT_VERSION or extractor != EXTRACTOR:
        raise PalmcoreError(
            f"the template has format {version} and extractor {extractor}, but this palmcore reads "
            f"format {FORMAT_VERSION} and extractor {EXTRACTOR}: it is damaged, or needs a newer "
            "palmcore"
        )
    if not (fields := _ext.elastic.read_header(header)):
        raise _damaged("its header is not valid")
    kind, bands, shape, size = fields
    return Layout(header, _KINDS[kind], bands, shape, size)


def _damaged(cause: str) -> PalmcoreError:
    return PalmcoreError(f"the template is damaged: {cause}")


def check_band_names(names: list[Any]) -> None:
    if not 1 <= len(names) <= MAX_BANDS:
        raise PalmcoreError(f"a capture has 1 to {MAX_BANDS} bands, not {len(names)}")
    for name in names:
        if (
            not (isinstance(name, str) and name.isprintable())
            or len(name.encode()) > MAX_NAME_BYTES
        ):
            raise PalmcoreError(
                f"a band's name is printable text of up to {MAX_NAME_BYTES} bytes, not {name!r}"
            )


class Template:
    """The features of one capture of a palm: immutable, hashable and picklable.

    Make one with `palmcore.extract` or `palmcore.extract_depth`, and store it with `to_bytes`.
    """

    __slots__ = ("_data", "_layout")

    def __init__(self, data: bytes) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise PalmcoreError(f"a template is read from bytes, not {type(data).__name__}")
        self._data = bytes(data)
        self._layout = read_layout(self._data)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        """Read what `to_bytes` gave. Damaged or foreign bytes raise PalmcoreError."""
        return cls(data)

    def to_bytes(self) -> bytes:
        """About 2.5 kB a band, with a format version, the extractor's identity and a checksum."""
        return self._data

    @property
    def kind(self) -> Kind:
        """``"image"`` or ``"depth"``."""
        return self._layout.kind

    @property
    def bands(self) -> tuple[str, ...]:
        """The bands' names, sorted: ``("",)`` for one unnamed image, ``()`` for shape alone."""
        return tuple(self._layout.bands)

    @property
    def quality(self) -> Quality:
        """The quality of the best band."""
        qualities = (rate(self.measures(band)) for band in self.bands)
        return max(qualities, key=lambda q: q.value, default=Quality(0.0, ("shape only",)))

    def measures(self, band: str = "") -> Measures:
        """The figures behind one band's quality."""
        return Measures.from_bytes(self._record(band)[_MEASURES_AT:])

    def code(self, band: str = "") -> NDArray[np.int8]:
        """One band's line code: (64, 64) levels from -7 (dark) to 7, and -8 where not valid."""
        packed = np.frombuffer(self._record(band), np.int8, _CODE_BYTES)
        return (np.stack([packed << 4, packed]) >> 4).reshape(64, 64)

    def _record(self, band: str) -> bytes:
        start = self._layout.bands.get(band)
        if start is None:
            raise PalmcoreError(f"the template has no band {band!r}, only {self.bands}")
        return self._data[start : start + _RECORD_BYTES]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self._data == other._data

    def __hash__(self) -> int:
        return hash(self._data)

    def __reduce__(self) -> tuple[type["Template"], tuple[bytes]]:
        return Template, (self._data,)

    def __repr__(self) -> str:
        return f"<Template kind={self.kind!r} bands={self.bands} quality={self.quality.value:g}>"


def build_template(
    kind: Kind,
    codes: Mapping[str, tuple[NDArray[np.int8], Measures]],
    shape: NDArray[np.int8] | None = None,
) -> Template:
    """Assemble a template from each band's line code and, for a scan, its 64 shape values."""
    bands = sorted(codes)
    names = "".join(f"{band}\0" for band in bands).encode()
    data = _HEADER.pack(
        _MAGIC, FORMAT_VERSION, EXTRACTOR, _KINDS.index(kind), shape is not None, len(bands),
        len(names),
    )  # fmt: skip
    data += names
    for band in bands:
        code, measures = codes[band]
        data += _ext.elastic.pack(code) + measures.to_bytes()
    if shape is not None:
        data += shape.tobytes()
    return Template(data + struct.pack("<I", zlib.crc32(data)))
