"""A file as people save it gives the clean file's result, or an error that names the cause."""

import gzip
import io

import openpyxl
import pytest
import xarray as xr

from shapezoo.data import InputError, errors, read_curves

CLEAN = {
    "columns": "age,Zoë,b\n1,1.5,-2\n1.5,NA,3\n2,1440.25,4\n",
    "rows": "id,sex,1,1.5,2\nZoë,f,1.5,NA,1440.25\nb,m,-2,3,4\n",
    "long": "id,age,y\nZoë,1,1.5\nZoë,1.5,NA\nZoë,2,1440.25\nb,1,-2\nb,1.5,3\nb,2,4\n",
}


def each_line(text, change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(text.splitlines()))


def continental(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": continental,
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: continental(text).replace(";", "\t"),
    "aligned with spaces": lambda text: text.replace(",", "   "),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: each_line(text, lambda _, line: '"' + line.replace(",", '","') + '"'),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Growth study, 1954\n\n" + text,
    "padded title": lambda text: "Growth;;\n;;\n" + continental(text),
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "empty columns": lambda text: each_line(text, lambda _, line: f",{line},,"),
    "R row numbers": lambda text: each_line(text, lambda n, line: f'"{n or ""}",{line}'),
    "R subset": lambda text: each_line(text, lambda n, line: f'"{3 * n or ""}",{line}'),
    "R write.table": lambda text: each_line(text, lambda n, line: f"{n},{line}" if n else line),
    "decomposed accent": lambda text: text.replace("ë", "e\u0308", 1),
    "minus sign": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "thousands commas": lambda text: text.replace("1440.25", '"1,440.25"'),
    "thousands points": lambda text: continental(text).replace("1440", "1.440"),
    "thousands spaces": lambda text: continental(text).replace("1440", "1\xa0440"),
}


@pytest.mark.parametrize("layout", CLEAN)
@pytest.mark.parametrize("way", SAVED)
def test_saved_file_reads_like_the_clean_one(read, layout, way):
    xr.testing.assert_identical(read(SAVED[way](CLEAN[layout])), read(CLEAN[layout]))


@pytest.mark.parametrize("way", SAVED)
def test_fast_path_for_many_lines_agrees_with_the_general_one(read, way):
    text = CLEAN["long"] + "".join(f"c{n},{t},{n}.5\n" for n in range(300) for t in (1, 2))
    xr.testing.assert_identical(read(SAVED[way](text)), read("A title\n" + text))


@pytest.mark.parametrize("start", ["a,0,1\n\n", '"a\nb",0,1\n'])
def test_lines_are_counted_alike_in_long_files(read, start):
    rows = "".join(f"c,{t},1\n" for t in range(400))
    with pytest.raises(InputError, match="line 404, column 3"):
        read(f"id,time,y\n{start}{rows}c,400,x")


def test_spellings_of_missing_values(read):
    spellings = ["", "NA", "n/a", "#N/A", "NaN", "NULL", "None", ".", "-", "?"]
    curves = read("time,a\n-1,-999\n" + "".join(f"{t},{x}\n" for t, x in enumerate(spellings)))
    assert curves.isnull().values.tolist() == [[False] + [True] * len(spellings)]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_workbooks_and_gzip(read):
    clean = read(CLEAN["columns"])
    rows = [["Growth"], [], ["age", "Zoë", "b"], [1, 1.5, -2], [1.5, None, 3], [2, 1440.25, "4"]]
    xr.testing.assert_identical(read(workbook([["Notes"]], rows), "a.XLSX"), clean)
    xr.testing.assert_identical(read(gzip.compress(CLEAN["columns"].encode()), "a.csv.gz"), clean)
    with pytest.raises(InputError, match="'Sheet1', 'Sheet2' each hold a table"):
        read(workbook(rows, rows), "a.xlsx")
    with pytest.raises(InputError, match=r"line 7, column 2.*'#DIV/0!'"):
        read(workbook([*rows, [3, "#DIV/0!", 5]]), "a.xlsx")


@pytest.mark.parametrize(
    "text", ["time,a\n0,1.234\n1,2", "time;a\n0;1,234\n1;2", "time\ta\n0\t1,234\n0,5\t2"]
)
def test_three_decimals_are_decimals_where_the_file_says_so(read, text):
    assert read(text).values.tolist() == [[1.234, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("time,a\n", "line 1: there are no rows"),
        ("a\n1\n2\n", "no header with two or more columns"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        ("time,a\n0,1\n".encode("utf-16"), "UTF-16"),
        ("id,p1,p2\nZoë,1,2\n".encode("latin-1"), "line 2: is not UTF-8"),
        ('time,a\n0,1\n1,"2\n2,3\n', "line 3: a quotation mark"),
        ("time,a\n0,1\n1,2,5\n2,3\n3,4\n4,5\n", "line 3, column 3: '5' has no name"),
        ("time,a,b\ns,cm,cm\n0,1,2\n", "line 2: has no numbers"),
        ("id,p1,p2\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: is a line of totals"),
        ('time,a\n0,987\n1,"1,234"\n', "line 3, column 2.*thousands separator"),
        ("time;a\n0;987\n1;1.234\n", "line 3, column 2.*thousands separator"),
        ('Title\n\n,id,p1,p2\n,"two\nlines",1,2\n\n,b,3,x\n', "line 7, column 4"),
    ],
)
def test_unreadable_content(read, content, message):
    with pytest.raises(InputError, match=f"curves.csv.*{message}"):
        read(content)


def test_unreadable_paths(read, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        read_curves(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_curves(tmp_path)
    with pytest.raises(InputError, match="not a complete gzip file"):
        read(gzip.compress(b"time,a\n0,1\n")[:-5], "a.csv.gz")
    with pytest.raises(InputError, match="not a readable workbook"):
        read("time,a\n0,1\n", "a.xlsx")


def test_too_many_cells_are_refused(read, monkeypatch):
    monkeypatch.setattr(errors, "MAX_CELLS", 11)
    with pytest.raises(InputError, match=r"12 cells.*limit of 11"):
        read(CLEAN["columns"])
