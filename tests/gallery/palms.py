"""Templates for the gallery's tests, and a writer to kill."""

import multiprocessing
import os
import random
import time
from itertools import count

import palmcore
from palmcore import Gallery
from palmcore.synthetic import palm_crop
from tests.samples import palm

FORK = multiprocessing.get_context("fork")


def infrared(person, sample=0):
    return palmcore.extract({"850": palm_crop(person, sample, band="infrared")}, cropped=True)


def people(how_many):
    return [(f"p{person}", palm(person)) for person in range(how_many)]


def write_for_ever(path, writer, pipe):
    """Enrols three templates at a time and removes every fourth identity, saying what it did."""
    with Gallery(path) as gallery:
        for turn in count():
            name = f"{writer}/{turn}"
            gallery.enroll_many((name, palm(0, sample)) for sample in range(3))
            os.write(pipe, f"enrolled {name}\n".encode())
            if turn % 4 == 1:
                os.write(pipe, f"removing {name}\n".encode())
                gallery.remove(name)
                os.write(pipe, f"removed {name}\n".encode())


def survive_kills(path, kills, writers=3):
    """Kills concurrent writers at random moments, and checks all that they had said.

    Returns how many enrolments had returned, and how many kills found a change under way.
    """
    rng = random.Random(5)
    expected = [palm(0, sample).to_bytes() for sample in range(3)]
    log = path.with_suffix(".log")
    pipe = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    running, under_way = [], 0
    with Gallery(path) as reader:
        try:
            for writer in range(kills + writers - 1):
                running.append(
                    FORK.Process(None, write_for_ever, str(writer), (path, writer, pipe))
                )
                running[-1].start()
                if len(running) == writers:
                    size = log.stat().st_size
                    while log.stat().st_size == size:
                        assert all(each.is_alive() for each in running)
                        time.sleep(0.001)
                    last = log.read_text().split()[-1].partition("/")[0]
                    time.sleep(rng.uniform(0, 0.03))
                    victim = next((each for each in running if each.name == last), running[0])
                    under_way += path.with_name(path.name + "-journal").exists()
                    victim.kill()
                    victim.join()
                    running.remove(victim)
                    assert victim.exitcode == -9
        finally:
            for each in running:
                each.kill()
                each.join()
            os.close(pipe)
        said = {name: what for what, name in map(str.split, log.read_text().splitlines())}
        reader.check()
        counts = reader.counts()
        assert set(counts.values()) == {3}
        assert reader.search(palm(0)).searched == 3 * len(counts)
        for name, what in said.items():
            if what == "enrolled":
                assert [each.to_bytes() for each in reader.templates(name)] == expected
            elif what == "removed":
                assert name not in counts
    return len(said), under_way
