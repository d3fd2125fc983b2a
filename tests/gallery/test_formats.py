import gzip

import pytest

from palmcore import Gallery
from palmcore.gallery import exchange, store
from tests.gallery.make_formats import FORMATS
from tests.gallery.palms import palm

NAMES = [f"gallery-{version + 1}.db" for version in range(store.VERSION)]
NAMES += [f"export-{version + 1}.jsonl" for version in range(exchange.VERSION)]


@pytest.mark.parametrize("name", NAMES)
def test_every_format_keeps_opening(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(gzip.decompress((FORMATS / f"{name}.gz").read_bytes()))
    with Gallery(path if path.suffix == ".db" else None) as gallery:
        if path.suffix != ".db":
            gallery.import_from(path)
        gallery.check()
        assert gallery.identities() == ["Zoë", "ben"]
        assert gallery.verify("Zoë", palm(0, 1))
        gallery.enroll("new", palm(1))
        assert [gallery.identify(palm(i, 1)).identity for i in range(3)] == ["Zoë", "new", "ben"]
