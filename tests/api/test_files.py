import csv
import gzip
import io
import math
import random
from contextlib import nullcontext

import numpy as np
import pytest
import xlsxwriter

from pra import Error, files
from pra.compiler.bag import Bag, Column
from pra.compiler.ir.nodes import Input
from pra.compiler.ir.plan import Port
from pra.convert import to_bag
from pra.relation import Relation
from pra.weights import to_floats

TERM = Port(Input("term", (0, 1)), ("term", "doc"))
CLEAN = "term,doc,weight\nNA,007,0.5\nnull,7,2\ncafé,7,1\n"
ROWS = [(("NA", "007"), 0.5), (("null", "7"), 2), (("café", "7"), 1)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Relation(to_bag(files.read(tmp_path / name, **options), TERM))

    return read


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda text: text, {}),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), {}),
        (lambda text: text.replace("\n", "\r"), {}),
        (lambda text: text.replace(",", ";"), {}),
        (lambda text: text.replace(",", "\t"), {}),
        (lambda text: text.replace(",", " , ").replace("\n", " \n"), {}),
        (lambda text: "\n" + text.replace("\n", "\n\n,,\n"), {}),
        (lambda text: text.replace("\n", ",\n"), {}),
        (lambda text: text.replace("term,doc,weight", "Term,DOC,Weight").strip(), {}),
        (lambda text: gzip.compress(text.encode()), {}),
        (lambda text: text.encode("utf-16"), {"encoding": "utf-16"}),
        (lambda text: "My terms\n\n" + text, {"skip_lines": 1}),
        (lambda text: "# it's 5\" long\n" + text + "# end", {"comment": "#"}),
        (lambda text: text.replace(",", ";").replace(".", ","), {"decimal_comma": True}),
    ],
)
def test_files_as_people_have_them(read, change, options, quoted):
    relation = read(change(CLEAN.replace("007", '"007"') if quoted else CLEAN), **options)
    assert list(relation) == ROWS
    assert all(column.written for column in relation.bag.columns)


def test_quotes_keep_spaces_line_breaks_and_comment_marks(read):
    text = 'term,doc\r\n" a , ""b""\r\n\r\n# c ", "d, e"\r\nterm,x\r\n'
    assert list(read(text, comment="#")) == [((' a , "b"\n\n# c ', "d, e"), 1), (("term", "x"), 1)]


@pytest.mark.parametrize("separator", ",;\t|^] ")
def test_whatever_the_csv_module_writes(tmp_path, separator):
    rng = random.Random(separator)
    letters = ['"', '"', "\n", " ", "é", "\\", ",", separator]
    rows = [[f"{''.join(rng.choices(letters, k=4))}x" for _ in range(3)] for _ in range(200)]
    text, lines = io.StringIO(), []
    for row in rows:
        lines.append(text.getvalue().count("\n") + 1)
        quoting = csv.QUOTE_ALL if any(cell[0] == " " for cell in row) else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
    (tmp_path / "in").write_bytes(text.getvalue().encode())
    table = files.read_table(tmp_path / "in", separator=separator, header=False, quotes=True)
    assert list(map(list, table.frame.rows())) == rows
    assert table.lines.tolist() == lines


def test_an_empty_text_in_a_lone_column_keeps_its_row(tmp_path):
    (tmp_path / "in").write_text('text\nfirst\n""\n\nthird\n')
    assert files.read_table(tmp_path / "in").frame["text"].to_list() == ["first", None, "third"]


def test_mixed_line_ends_merge_no_rows(read):
    assert list(read(CLEAN.replace("\n", "\r", 2))) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 4: not utf-8.*--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot read"),
        ("My terms\n" + CLEAN, "line 2: 3 cells.*--skip-lines 1"),
        ("My terms,,\n" + CLEAN, "line 1: column 2 has no heading.*--skip-lines"),
        ("# note\n" + CLEAN, "--comment"),
        ("a;b;weight\nx;y;0,5\n", "line 2: 0,5.*--decimal-comma"),
        ('a,b\nx,7\ny,"1,200.5"\n', "line 3: 1,200.5 has marks between thousands"),
        ("a;b\nx;0,5\ny;1 200,5\n", "line 3: 1 200,5 has marks between thousands"),
        ("1,2\n3,4\n", "line 1: the first row looks like data.*--no-header"),
        ("rain,d1\nsun,d2\n", "--no-header"),
        ("spam,buy\nspam,now\n", "--no-header"),
        (CLEAN + CLEAN, "line 5: this repeats"),
        ('a,b\n"x\ny",z\nshort\n', "line 4: 1 cell, but line 1 has 2"),
        ("a,b\nx,y\nx,y,z\n", "line 3: 3 cells"),
        ('a,b\nx,"y\nz,w\n', "line 2: the quotation marks.*--no-quotes"),
        ('a\tb\nx\t"y\nz\tw"\n', "line 3: this is a whole row.*--no-quotes"),
        ("a,b\n\nx,\n", "line 3.: column `b` is missing"),
        ("a,b,weight\nx,y,heavy\n", "line 2.*not a number"),
        ("a,b,weight\nx,y,nan\n", "line 2.*not a finite"),
        ("", "empty"),
    ],
)
def test_doubtful_files_are_refused(read, content, message):
    with pytest.raises(Error, match=f"(?s)(?=.*in.csv).*{message}"):
        read(content)


def test_options_settle_doubts(read):
    assert list(read("1,2\n", header=False)) == [(("1", "2"), 1)]
    assert list(read("1,2\n", header=True)) == list(read("", header=False)) == []
    assert list(read("a;b\nx;1,2\n", decimal_comma=False)) == [(("x", "1,2"), 1)]
    assert len(read('a\tb\nx\t"y\nz\tw"\n', quotes=False)) == 2
    assert len(read('a\tb\nx\t"y\nz\tw"\n', quotes=True)) == 1
    with pytest.raises(Error, match="line 2.*missing"):
        read(CLEAN, missing="NA")


def test_an_accent_stored_in_two_ways_gets_a_warning(read):
    with pytest.warns(match="line 5.*looks like another"):
        assert list(read(CLEAN + "cafe\u0301,7,1\n")) == [*ROWS, (("cafe\u0301", "7"), 1)]


def test_json_lines(read):
    text = '{"doc": 1, "term": "a"}\n\n{"term": "b", "doc": 2}\n'
    assert list(read(text, "in.jsonl")) == [(("a", 1), 1), (("b", 2), 1)]
    for tail in ('{"doc": 3', '{"doc": 3}', "[1]", '{"term": "c", "doc": NaN}'):
        with pytest.raises(Error, match="line 4"):
            read(text + tail, "in.jsonl")


def test_excel(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        table = [["Title"], ["term", "doc", "weight"], ["NA", "007", 1e-12], [], ["b", 7, 1 / 3]]
        for at, row in enumerate(table):
            sheet.write_row(at + 1, 1, row)
    content = (tmp_path / "book.xlsx").read_bytes()
    assert list(read(content, "in.xlsx", skip_lines=2)) == [
        (("NA", "007"), 1e-12),
        (("b", "7"), pytest.approx(1 / 3, rel=1e-15)),
    ]
    with pytest.raises(Error, match="(?s)line 2.*--skip-lines"):
        read(content, "in.xlsx")


@pytest.mark.parametrize("name", ["in.xlsx", "in.parquet"])
def test_damaged_binary_files(read, name):
    with pytest.raises(Error, match="cannot read"):
        read(CLEAN, name)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "parquet", "pd"])
def test_what_is_written_reads_back(tmp_path, suffix):
    texts = ["=1+1", "'=x", "@a", "-5", 'say "hi"', "a\nb", " a,b; ", "007", "Art", "\\n", "é\t#"]
    rows = [((text, "d"), (at - 2) / 7) for at, text in enumerate(texts)] * 2
    files.write(Relation(to_bag(rows, TERM), ("term", "doc")), tmp_path / f"out.{suffix}")
    assert sorted(Relation(to_bag(files.read(tmp_path / f"out.{suffix}"), TERM))) == sorted(rows)


@pytest.mark.parametrize("suffix", ["csv", "pd", "jsonl", "parquet"])
def test_wide_weights_read_back(tmp_path, suffix):
    columns = (Column(np.arange(3)),) * 2
    relation = Relation(Bag(columns, 3, np.array([3 + 9000j, 1 / 3, 3 - 9000j])))
    with pytest.warns(match="2 of the weights") if suffix == "parquet" else nullcontext():
        files.write(relation, tmp_path / f"out.{suffix}")
    again = Relation(to_bag(files.read(tmp_path / f"out.{suffix}"), TERM)).ranked()
    logs = [math.log(3) + 9000 * math.log(2), -math.log(3), math.log(3) - 9000 * math.log(2)]
    assert again.log_weights == pytest.approx(logs, abs=1e-10)
    assert again.weights[1] == 1 / 3


def test_wide_weights_round_to_the_nearest_float():
    rng = random.Random(0)
    pairs = [(rng.uniform(-9, 9), rng.randrange(-1100, 1020)) for _ in range(500)]
    pairs += [(1.5e308, -2000), (5e-324, 2000), (0.0, 10**18), (1.0, -(10**18))]
    floats = to_floats(np.array([complex(*pair) for pair in pairs]))
    assert floats.tolist() == [math.ldexp(*pair) for pair in pairs]


def test_text_and_csv_output(capsys):
    relation = Relation(to_bag([(("d2", "=ir"), 0.1 + 0.25), (("Art", "a b"), 1)], TERM))
    files.write(relation)
    assert capsys.readouterr().out == '0.35 (d2, "=ir")\n1 (Art, "a b")\n'
    files.write(relation, format="csv")
    assert capsys.readouterr().out == "column_1,column_2,weight\nd2,'=ir,0.35\nArt,a b,1\n"


@pytest.mark.parametrize("format", files.FORMATS[:-1])
def test_no_rows_and_no_columns(format, capsys):
    header = format in ("csv", "tsv")
    files.write(Relation(to_bag([], TERM)), format=format)
    assert capsys.readouterr().out.count("\n") == header
    files.write(Relation(Bag((), 1, np.array([0.25]))), format=format)
    assert "0.25" in capsys.readouterr().out.splitlines()[header]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "out") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(Error, match="cannot write"):
        files.write(Relation(Bag((), 1)), tmp_path / "absent" / "out")


def test_sms_quotes(shared_data):
    path = shared_data / "smsspam" / "SMSSpamCollection"
    with pytest.raises(Error, match="--no-quotes"):
        files.read(path, header=False)
    with pytest.raises(Error, match="--no-header"):
        files.read(path, quotes=False)
    frame = files.read(path, header=False, quotes=False).frame
    assert (frame.height, (frame["column_1"] == "spam").sum()) == (5574, 747)


def test_adult_title_and_missing_cells(shared_data):
    path = shared_data / "adult" / "adult.test"
    with pytest.raises(Error, match="--skip-lines 1"):
        files.read(path, header=False)
    frame = files.read(path, header=False, skip_lines=1, missing="?").frame
    assert frame.shape == (16281, 15)
    assert frame["column_2"].null_count() == 963


def test_grqc_comments_and_stray_space(shared_data):
    path = shared_data / "ca-grqc" / "CA-GrQc.txt"
    with pytest.raises(Error, match="--comment"):
        files.read(path, header=False)
    with pytest.raises(Error, match="line 28811"):
        files.read(path, header=False, comment="#")


def test_tweets_with_line_breaks(shared_data):
    assert files.read(shared_data / "airline-sentiment" / "Tweets.csv").frame.height == 14640
