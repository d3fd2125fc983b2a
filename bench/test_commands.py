"""Each command from a shell's point of view: a new process, start-up included."""

import subprocess
import sys

import pytest
from PIL import Image

from bench.million import distractors
from palmcore import Gallery, extract
from palmcore.synthetic import hand


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "photos").mkdir()
    for person in range(40):
        Image.fromarray(hand(person, shape=(576, 768)).image).save(folder / f"photos/{person}.jpg")
    with Gallery(folder / "palms.db") as gallery:
        gallery.enroll_many((str(i), extract(folder / f"photos/{i}.jpg")) for i in range(40))
        gallery.enroll_many((f"other {i}", each) for i, each in enumerate(distractors(960)))
    return folder


@pytest.mark.parametrize(
    ("line", "remark"),
    [
        ("--help", ""),
        ("demo", ""),
        ("compare photos/0.jpg photos/0.jpg", "768×576"),
        ("enroll palms.db 0 photos/0.jpg", "1,000 templates"),
        ("verify palms.db 0 photos/0.jpg", "1,000 templates"),
        ("identify palms.db photos/0.jpg", "1,000 templates"),
        ("identify palms.db photos --workers 1", "40 photos, 1,000 templates"),
        ("list palms.db", "1,000 templates"),
    ],
)
def test_command(race, folder, line, remark):
    def run():
        command = [sys.executable, "-m", "palmcore.cli", *line.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    race(", ".join(filter(None, [f"`palmcore {line.split()[0]}`", remark])), run, budget=0)
