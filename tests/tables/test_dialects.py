"""The same six rows, saved in many ways."""

import bz2
import gzip
import io
import lzma

import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pyarrow import feather

import ridgecli
from tests.helpers import SIX_ROWS, estimates, line, run_json
from tests.oracles import exact_ridge

FRAME = pd.read_csv(io.StringIO(SIX_ROWS))
HEADER, *ROWS = SIX_ROWS.splitlines()
COEFFICIENTS, INTERCEPT = exact_ridge(FRAME[["a", "b"]].to_numpy(), FRAME["y"], 0.25)
CLEAN = [INTERCEPT, *COEFFICIENTS]


def each_row(template, header=HEADER):
    return (
        "\n".join([header, *(template.format(*row.split(","), n=number + 1) for number, row in enumerate(ROWS))]) + "\n"
    )


SAME = {
    **{
        f"separator {mark!r}": SIX_ROWS.replace(",", mark)
        for mark in (";", "\t", "|", " ", "   ", ", ", " , ", " \t", "; ")
    },
    **{
        f"line end {end!r}": SIX_ROWS.replace("\n", end)
        for end in ("\r\n", "\r", "\n\n", "\n  \n", "\n,,\n", ",\n", "\r\r\n")
    },
    "mixed line ends": SIX_ROWS.replace("\n", "\r\n", 3),
    "no final newline": SIX_ROWS.strip(),
    "DOS end-of-file mark": SIX_ROWS + "\x1a",
    "invisible padding": each_row("{}\0,\u200e{},{}"),
    "byte-order mark": "\ufeff" + SIX_ROWS,
    "sep line": "sep=:\n" + SIX_ROWS.replace(",", ":"),
    "all quoted": each_row('"{}","{}","{}"', '"a","b","y"'),
    "quoted after a space": each_row('"{}", "{}", "{}"', '"a", "b", "y"'),
    "aligned": each_row("  {:>3} {:>5} {:>4} ", "    a     b    y"),
    "separator after the header only": each_row("{},{},{}", "a,b,y,"),
    "separator after the rows only": each_row("{},{},{},"),
    "title": "Sales, by month\n\n" + SIX_ROWS,
    "title that is the target": "y,,\n,,\n" + SIX_ROWS,
    "metadata": "Exported,2024-01-31\nRows,6\n\n" + SIX_ROWS,
    "more metadata than data": "".join(f"key{row},value\n" for row in range(8)) + SIX_ROWS,
    "padded metadata": "Report,,\nRows,6,\n,,\n" + SIX_ROWS,
    "comments": "# from the lab; see notes\n# version 2\n" + SIX_ROWS,
    "group names above": "inputs,inputs,output\n" + SIX_ROWS,
    "quoted title over two lines": '"Sales\nby month"\n' + SIX_ROWS,
    "as R writes it": each_row('"{n}",{},{},{}'),
    "as write.table writes it": each_row('"{n}" {} {} {}', '"a" "b" "y"'),
    "pandas index": each_row("{n},{},{},{}", "Unnamed: 0,a,b,y"),
    "spaces in names": each_row("{},{},{}", " a , b,Y "),
    "empty column": each_row("{},,{},{}", "a,nothing,b,y"),
    "dates and names": each_row('{n}/1/2024,"{n}"" pipe,\nlong",{},{},{}', "day,item,a,b,y"),
    "signs and exponents": each_row("+{}.0,{}0E-1,{}."),
    "per cent and currency": each_row("{}%,${},{} €"),
    "decimal commas": each_row("{},0;{},00;{}", "a;b;y"),
    "quoted decimal commas": each_row('"{},0",{},{}'),
    "points despite semicolons": each_row("{}.000;{}.0;{}", "a;b;y"),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("target", ["y", None])
def test_a_saved_form_gives_the_clean_result(name, target, write):
    if name == "group names above" and target is None:
        with pytest.raises(ridgecli.DataError, match="both called"):
            ridgecli.fit(write(SAME[name]), lam=0.25)
        return
    model = ridgecli.fit(write(SAME[name]), target=target, lam=0.25)
    assert (list(estimates(model)), model.fits[0].rows) == (["a", "b"], 6)
    assert_allclose(line(model), CLEAN, rtol=1e-13)


def saved_with(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def arrow_stream(buffer):
    table = pa.Table.from_pandas(FRAME)
    with pa.ipc.new_stream(buffer, table.schema) as writer:
        writer.write_table(table, max_chunksize=4)


FORMATS = {
    "gzip": lambda: gzip.compress(SIX_ROWS[:20].encode()) + gzip.compress(SIX_ROWS[20:].encode()),
    "bzip2": lambda: bz2.compress(SIX_ROWS.encode()),
    "xz": lambda: lzma.compress(SIX_ROWS.encode()),
    "zstd": lambda: pa.compress(SIX_ROWS.encode(), "zstd", asbytes=True),
    "parquet": lambda: saved_with(FRAME.set_index(FRAME.index[::-1] ** 2).to_parquet),
    "arrow": lambda: saved_with(lambda buffer: feather.write_feather(FRAME, buffer)),
    "arrow stream": lambda: saved_with(arrow_stream),
    "excel": lambda: saved_with(
        lambda buffer: FRAME.to_excel(buffer, index=False, startrow=2, startcol=1, engine="openpyxl")
    ),
    "stata": lambda: saved_with(FRAME.to_stata),
    "stata 118": lambda: saved_with(lambda buffer: FRAME.to_stata(buffer, version=118)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats_read_from_a_file_or_a_pipe_and_are_refused_when_cut_off(name, write):
    data = FORMATS[name]()
    assert_allclose(line(ridgecli.fit(write(data, "data [1] é"), lam=0.25)), CLEAN, rtol=1e-13)
    assert run_json("fit", "--lam", 0.25, stdin=data)[0]["intercept"] == pytest.approx(INTERCEPT, rel=1e-13)
    with pytest.raises(ridgecli.DataError, match=r"cut off|cannot be read"):
        ridgecli.fit(write(data[: len(data) * 4 // 5]), lam=0.25)


def test_a_sheet_is_chosen_by_name_or_number(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        FRAME.assign(y=FRAME["y"] * 2).to_excel(book, sheet_name="draft", index=False)
        FRAME.to_excel(book, sheet_name="final", index=False)
    assert "first of 2 sheets" in ridgecli.fit(path, lam=0.25).notes[0]
    for sheet in ("final", 2):
        assert_allclose(line(ridgecli.fit(path, lam=0.25, sheet=sheet)), CLEAN)
    with pytest.raises(ridgecli.DataError, match="'draft', 'final'"):
        ridgecli.fit(path, sheet="other")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_needs_its_name(encoding, write):
    path = write(SIX_ROWS.replace("a", "é").encode(encoding))
    assert list(estimates(ridgecli.fit(path, lam=0.25, encoding=encoding))) == ["é", "b"]
    with pytest.raises(ridgecli.DataError, match="--encoding"):
        ridgecli.fit(path, lam=0.25)


def test_a_first_row_of_numbers_is_a_header_only_when_the_target_says_so(write):
    assert list(estimates(ridgecli.fit(write(each_row("{},{},{}", "2001,2002,2003")), target=2003))) == ["2001", "2002"]
    headless = write("\n".join(ROWS))
    assert_allclose(line(ridgecli.fit(headless, no_header=True, target=3, lam=0.25)), CLEAN)
    with pytest.raises(ridgecli.DataError, match="--no-header"):
        ridgecli.fit(headless, target="y")


def test_options_override_each_guess(write):
    path = write("x:y\nu:v:w\n" + each_row("{},000:{}:{}", "a:b:y"))
    assert_allclose(line(ridgecli.fit(path, skip=2, sep=":", decimal=",", lam=0.25)), CLEAN)


REFUSED = {
    "short row": (SIX_ROWS + "\n7,8\n", "line 9: '7,8' has 2 cells"),
    "long row": (SIX_ROWS.replace("3,40,8", "3,4,0,8"), "line 4.* 4 cells"),
    "first row short": (SIX_ROWS.replace("1,20,3", "1,20"), "line 2"),
    "first row long": (SIX_ROWS.replace("1,20,3", "1,2,0,3"), "line 2"),
    "every row long": (each_row("{},{},5,{}").replace("\n1,", "\n9,"), "line 2.* 4 cells"),
    "every row short": (each_row("{},{},{}", "a,b,c,y"), "line 2.* 3 cells"),
    "footer": (SIX_ROWS + "Source: the lab\n", "line 8: 'Source: the lab'"),
    "units further down": (SIX_ROWS.replace("3\n2,", "3\nkg,m,s\n2,"), "line 3, column 'a': 'kg'"),
    "second header": (SIX_ROWS + SIX_ROWS, "line 8, column 'a'"),
    "units in cells": (each_row("{},{} kg,{}"), "line 2, column 'b': '20 kg'"),
    "labelled totals": (each_row("s{n},{},{},{}", "shop,a,b,y") + "Grand Total,21,220,48\n", "line 8.*total"),
    "bare totals": (SIX_ROWS + "21,220,48\n", "line 8.*total"),
    "totals on top": (each_row("s{n},{},{},{}", "shop,a,b,y\nAll,21,220,48"), "line 2.*total"),
    "infinity": (SIX_ROWS.replace("40", "-Infinity"), "line 4, column 'b'.*infinite"),
    "overflow": (SIX_ROWS.replace("40", "1e200"), "line 4, column 'b'.*too large"),
    "underflow": (each_row("{}e-200,{},{}"), "'a' are too close"),
    "hexadecimal": (SIX_ROWS.replace("40", "0x10"), "'0x10' is not a number"),
    "two marks": (each_row("{};{},5;{}", "a;b;y").replace("40,5", "40.5"), "line 4.*decimal mark"),
    "same name twice": (each_row("{},{},{}", "a,a,y"), "both called 'a'"),
    "text target": (each_row("{},{},k{}"), "line 2, column 'y'.*text"),
    "constant target": (each_row("{},{},5"), "constant"),
    "empty target": (each_row("{},{},"), "the target 'y' has no values"),
    "empty": ("", "empty"),
    "header alone": (HEADER, "0 rows"),
    "one row": (f"{HEADER}\n{ROWS[0]}", "1 row"),
    "one column": ("y\n1\n2\n3\n", "no column to predict from"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
    "title over a row of numbers": ("Sales,,\n" + each_row("{},{},{}", "2001,2002,2003"), "line 2.*holds numbers"),
    "binary": (b"\x7fELF\x02\x01" + bytes(range(256)), "binary"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_gets_a_message_that_names_it(name, write):
    content, message = REFUSED[name]
    with pytest.raises(ridgecli.DataError, match=message):
        ridgecli.fit(write(content), target="y", lam=0.25)


def test_a_folder_or_a_missing_file_is_named(tmp_path):
    for path, message in ((tmp_path, "is a folder"), (tmp_path / "gone.csv", "cannot read .*gone.csv")):
        with pytest.raises(ridgecli.DataError, match=message):
            ridgecli.fit(path)
