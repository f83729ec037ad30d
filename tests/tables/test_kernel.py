import ctypes
import decimal
import math
import random
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ridgecli
from ridgecli.errors import DataError
from ridgecli.tables.csv import compiled, kernel, scanned, source
from ridgecli.tables.csv.cells import Cells
from ridgecli.tables.csv.chunks import Chunk
from ridgecli.tables.grid import Place, count_lines
from ridgecli.tables.values.numbers import read_numbers
from tests.helpers import estimates, numbers_frame

pytest.importorskip("numba")
pytestmark = pytest.mark.xdist_group("kernel")

CELLS = [
    "1",
    "-0",
    "007",
    "2.5",
    "2,5",
    "-.5",
    "5.",
    "+3",
    "1e-5",
    "-",
    ".",
    "1.2.3",
    " 4",
    "NA",
    "",
    "é",
    "12%",
    "a b",
]
CELLS += ["0.1234567890123456789", "123456789012345678", "0." + "0" * 25 + "1", "0" * 30, "9" * 40, "1e999"]
DAMAGE = ['"', '""', ",", ";", "\n", "\r", "\r\n", " ", "\\", '\\"', "\0"]


def use_cache(monkeypatch, folder):
    monkeypatch.setattr(compiled.platformdirs, "user_cache_path", lambda name: folder / name)


@pytest.fixture(scope="module")
def first_use(tmp_path_factory):
    """What the first call gave with an empty cache, what later ones give, and the cached file."""
    with pytest.MonkeyPatch.context() as patch:
        use_cache(patch, tmp_path_factory.mktemp("cache"))
        # At the lowest priority it would wait for the other tests to end.
        patch.setattr(compiled, "NICENESS", 0)
        own = compiled.Kernel()
        first, deadline = own.if_ready(), time.monotonic() + 120
        while own.if_ready() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        return first, own, compiled.cache_path()


@pytest.fixture
def scan(first_use):
    return first_use[1].if_ready()


def checked_scan(data, powers, starts, ends, values, size, rows, width, *others):
    """The kernel as plain Python, on arrays whose every index is checked."""
    arrays = [
        (kind * count).from_address(address)
        for kind, count, address in [
            (ctypes.c_uint8, size, data),
            (ctypes.c_double, kernel.MOST_DECIMALS + 1, powers),
            (ctypes.c_int32, rows * width, starts),
            (ctypes.c_int32, rows * width, ends),
            (ctypes.c_double, rows * width, values),
        ]
    ]
    return kernel.scan(*arrays, size, rows, width, *others)


def chunk_of(text):
    return Chunk(text.encode(), Place("t"), count_lines(text.encode()))


def test_the_first_use_does_not_wait_and_a_later_process_loads_the_result(first_use, monkeypatch):
    first, own, path = first_use
    use_cache(monkeypatch, path.parents[1])
    assert (first, own.if_ready() is None, compiled.Kernel().if_ready() is None) == (None, False, False)


def test_it_can_be_turned_off(first_use, monkeypatch):
    use_cache(monkeypatch, first_use[2].parents[1])
    monkeypatch.setenv("RIDGECLI_NO_KERNEL", "1")
    assert compiled.Kernel().if_ready() is None


def test_another_copy_of_the_package_cannot_fill_this_ones_place(monkeypatch, tmp_path):
    real = compiled.cache_path().name
    monkeypatch.setattr(compiled, "cache_path", lambda: tmp_path / "kernel-of-this-copy.o")
    monkeypatch.setattr(compiled, "NICENESS", 0)
    (own := compiled.Kernel()).if_ready()
    own._compiler.wait(120)
    assert (own.if_ready(), [path.name for path in tmp_path.iterdir()]) == (None, [real])


def test_a_damaged_file_is_never_run(first_use, monkeypatch, tmp_path):
    use_cache(monkeypatch, tmp_path)
    monkeypatch.setattr(compiled, "start_compiler", (started := []).append)
    compiled.cache_path().parent.mkdir()
    compiled.cache_path().write_bytes(first_use[2].read_bytes()[:-9])
    assert (compiled.Kernel().if_ready(), started) == (None, [compiled.cache_path().parent])


def test_without_a_cache_folder_a_large_file_is_read_all_the_same(monkeypatch, write):
    expected = estimates(ridgecli.fit(path := write(numbers_frame(1, 50, 3)), lam=1))
    use_cache(monkeypatch, path)
    monkeypatch.setattr(compiled, "KERNEL", compiled.Kernel())
    monkeypatch.setattr(source, "BYTES_FOR_THE_KERNEL", 0)
    assert estimates(ridgecli.fit(path, lam=1)) == expected


def test_decimals_are_the_doubles_that_python_makes_of_them(scan):
    chance = random.Random(0)
    texts = [repr(chance.gauss(0, 1) * 10 ** chance.randint(-3, 14)) for _ in range(20_000)]
    texts = [text for text in texts if "e" not in text]
    texts += [
        f"{chance.randrange(10**digits)}.{chance.randrange(10**5)}" for digits in range(1, 14) for _ in range(500)
    ]
    ordinary = len(texts)
    for _ in range(5000):
        # As near the middle between two doubles as 18 digits come, which from 2⁵³ up is the middle itself.
        low = chance.uniform(1, 2) * 2.0 ** chance.randint(-10, 58)
        middle = (decimal.Decimal(low) + decimal.Decimal(math.nextafter(low, math.inf))) / 2
        texts.append(f"{decimal.Context(prec=18).plus(middle):f}")
    values = scanned.scan_chunk(scan, chunk_of("\n".join(texts) + "\n"), ",", 1, ".").values[:, 0]
    is_converted = ~np.isnan(values)
    assert is_converted[:ordinary].mean() > 0.999
    assert is_converted[ordinary:].mean() > 0.7
    assert_array_equal(values[is_converted], np.array(list(map(float, texts)))[is_converted])


def test_any_chunk_is_read_as_the_reader_reads_it_or_left_to_it(scan):
    chance, taken = random.Random(1), 0
    for _ in range(1000):
        separator, mark, width = chance.choice(",;\t|"), chance.choice("..,"), chance.randint(1, 4)
        pool, quoting = ["3", "-41"] * chance.choice([0, 20]) + chance.sample(CELLS, 5), chance.choice([0, 0.3, 1])
        rows = [chance.choices(pool, k=width) for _ in range(chance.randint(1, 8))]
        rows = [
            [f'"{cell}"' if separator in cell or chance.random() < quoting else cell for cell in row] for row in rows
        ]
        text = "".join(separator.join(row) + chance.choice(["\n", "\r\n"]) for row in rows)
        for _ in range(chance.choice([0, 0, 1, 2])):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(DAMAGE) + text[at:]
        chunk, columns = chunk_of(text), np.array(sorted(chance.sample(range(width), chance.randint(1, width))))
        slow, fast = (scanned.scan_chunk(own, chunk, separator, width, mark) for own in (checked_scan, scan))
        assert (slow is None) == (fast is None), text
        if fast is None:
            continue
        taken, expected = taken + 1, Cells.parse(chunk, separator, width, keep_blank=chance.random() < 0.5)
        assert_array_equal(slow.values, fast.values, text)
        assert fast.texts(columns) == expected.texts(columns), text
        assert [fast.place(row) for row in range(fast.rows)] == [expected.place(row) for row in range(fast.rows)], text
        found, wanted = (read_numbers(grid, columns, mark, ()) for grid in (fast, expected))
        assert_array_equal(found.values, wanted.values, text)
        assert_array_equal(np.signbit(found.values[found.values == 0]), np.signbit(wanted.values[found.values == 0]))
        for own, other in zip(found[1:], wanted[1:], strict=True):
            assert not np.any((0 if own is None else own) != (0 if other is None else other)), text
    assert taken > 300


@pytest.mark.parametrize("settings", [{}, {"sep": ";", "decimal": ","}, {"quoting": 1}, {"na_rep": "NA"}])
@pytest.mark.parametrize("options", [{}, {"by": "kind", "log": "size"}, {"weights": "size", "cv": 3}])
def test_a_fit_and_its_predictions_keep_their_bits(settings, options, first_use, monkeypatch, stream, write):
    frame = numbers_frame(2, 300, 3).assign(kind=["a", "b, c", "d\ne"] * 100, size=[1] * 200 + [2.5] * 100)
    frame.loc[::17, "x1"] = np.nan
    path, results = write(frame.to_csv(index=False, **settings)), []
    stream(2000)
    monkeypatch.setattr(compiled, "KERNEL", first_use[1])
    scans, real = [], scanned.scan_chunk
    monkeypatch.setattr(scanned, "scan_chunk", lambda *given: scans.append(real(*given)) or scans[-1])
    for least in (math.inf, 0):
        monkeypatch.setattr(source, "BYTES_FOR_THE_KERNEL", least)
        model = ridgecli.fit(path, target="y", **options)
        assert any(scans) == (least == 0)
        with pytest.warns(ridgecli.PredictionNote):
            results.append((model.to_frame().to_csv(), model.notes, model.predict(path).tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize("fault", ["1,x", "1,2,3", '1,"2'])
def test_a_fault_is_reported_at_its_line(fault, first_use, monkeypatch, stream, write):
    stream()
    monkeypatch.setattr(compiled, "KERNEL", first_use[1])
    monkeypatch.setattr(source, "BYTES_FOR_THE_KERNEL", 0)
    with pytest.raises(DataError, match="line 502"):
        ridgecli.fit(write("x,y\n" + "1,2\n3,5\n" * 250 + fault + "\n4,4\n"), lam=1)


@pytest.mark.parametrize("row", ["u1,i2,{}", "{0}e-3,{0}e2,{0}e1"])
def test_it_is_not_loaded_for_short_words_or_exponents(row, monkeypatch, write):
    monkeypatch.setattr(compiled, "KERNEL", None)
    monkeypatch.setattr(source, "BYTES_FOR_THE_KERNEL", 0)
    assert ridgecli.fit(write("a,b,y\n" + "".join(row.format(at) + "\n" for at in range(50))), lam=1).fits[0].rows == 50
