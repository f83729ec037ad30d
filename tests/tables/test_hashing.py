import pytest

from ridgecli.tables import arrow
from ridgecli.tables.hashing import hash_strings


@pytest.mark.parametrize("length", [1, 7, 8, 9, 17, 63, 64, 65, 72, 73, 130, 1000])
def test_every_byte_counts_and_neighbours_do_not(length):
    texts = ["a" * length, *("a" * at + "b" + "a" * (length - at - 1) for at in range(length))]
    alone = hash_strings(arrow.from_texts(texts))
    assert len(set(alone.tolist())) == len(texts)
    among_others = hash_strings(arrow.from_texts(["", "x" * 40, *texts, "y" * 2000]))
    assert among_others[2:-1].tolist() == alone.tolist()
