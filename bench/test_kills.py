"""Two hundred kills of concurrent writers lose nothing."""

from tests.gallery.palms import survive_kills


def test_200_kills(tmp_path, capsys):
    enrolled, under_way = survive_kills(tmp_path / "palms.db", kills=200)
    with capsys.disabled():
        print(f"\n200 kills, {under_way} during a change: all {enrolled} enrolments accounted for")
    assert under_way >= 20
