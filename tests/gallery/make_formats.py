"""Writes today's formats to formats/: ``python -m tests.gallery.make_formats``.

Run it when a format's version rises. Files of released versions stay, for they must keep opening.
"""

import gzip
import tempfile
from pathlib import Path

from palmcore import Gallery
from palmcore.gallery import exchange, store
from tests.gallery.palms import palm

FORMATS = Path(__file__).with_name("formats")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Gallery(Path(folder, f"gallery-{store.VERSION}.db")) as gallery:
            gallery.enroll_many([("Zoë", palm(0)), ("gone", palm(1)), ("ben", palm(2))])
            gallery.remove("gone")
            gallery.export_to(Path(folder, f"export-{exchange.VERSION}.jsonl"))
        for file in Path(folder).iterdir():
            (FORMATS / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
