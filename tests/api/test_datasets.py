import tarfile

import numpy as np
import pooch
import pytest

from pra import Error, datasets
from pra.evaluation import break_even, score_matrix, truth_matrix
from pra.relation import Relation


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_):
        raise OSError("no network")

    monkeypatch.setattr(pooch, "retrieve", refuse)
    monkeypatch.delenv("PRA_DATA", raising=False)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode("latin-1"))


def test_an_archive_from_each_source(tmp_path, monkeypatch):
    for part, group in [("train", "a"), ("train", "b"), ("test", "a")]:
        put(tmp_path / "loose" / f"20news-bydate-{part}" / group / "1", f"é {group}")
    archive = tmp_path / "20news-bydate.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(tmp_path / "loose", ".")
    news = datasets.load("20news", archive)
    assert (news.train_texts, news.train_labels) == (["é a", "é b"], [["a"], ["b"]])
    assert news == datasets.load("20news", tmp_path) == datasets.load("20news", tmp_path / "loose")
    with pytest.raises(Error, match="(?s)cannot download.*--source"):
        datasets.load("20news")
    with pytest.raises(Error, match="does not hold reuters"):
        datasets.load("reuters", archive)
    with monkeypatch.context() as patch:
        patch.setattr(pooch, "retrieve", lambda *_: str(archive))
        assert datasets.load("20news") == news
    monkeypatch.setenv("PRA_DATA", str(tmp_path))
    assert datasets.load("20news") == news


@pytest.mark.parametrize(
    ("name", "sizes"), [("reuters", (7770, 3019, 90)), ("20news", (11314, 7532, 20))]
)
def test_published_sizes(shared_data, name, sizes):
    data = datasets.load(name, shared_data)
    assert (len(data.train_texts), len(data.test_texts), len(data.classes)) == sizes
    assert all(len(set(labels)) == len(labels) > 0 for labels in data.train_labels)


def test_a_table_holds_out_some_of_each_class(tmp_path):
    put(tmp_path / "a.csv", "Text,Label\n" + "".join(f"t {i},{'xy'[i % 2]}\n" for i in range(8)))
    data = datasets.from_file(tmp_path / "a.csv", test_every=4)
    assert (data.test_texts, data.test_labels) == (["t 6", "t 7"], [["x"], ["y"]])
    put(tmp_path / "new.csv", "text\nhello\n")
    assert datasets.from_file(tmp_path / "a.csv", tmp_path / "new.csv").test_labels == [[]]
    with pytest.raises(Error, match="--label"):
        datasets.from_file(tmp_path / "new.csv")


def test_class_folders(tmp_path):
    for name in ("train/x/1", "train/y/deep/1", "train/y/.hidden", "test/y/2", "test/new"):
        put(tmp_path / name, name)
    data = datasets.from_folder(tmp_path)
    assert (data.train_labels, data.test_labels) == ([["x"], ["y"]], [[], ["y"]])
    with pytest.raises(Error, match="has no class"):
        datasets.from_folder(tmp_path / "test")


def test_break_even_points():
    scores = np.array([[0.9, 0.1, 0.75], [0.8, 0.7, 0], [0.2, 0.3, 0]])
    points = break_even(scores, truth_matrix([["a"], ["b"], ["a"]], ["a", "b", "c"]))
    assert (points.micro, points.macro) == pytest.approx((1 / 3, (1 / 2 + 1) / 2))
    assert break_even(np.zeros((4, 1)), [[1], [0], [0], [0]]).micro == 0.25


def test_score_matrix():
    scores = Relation.from_weights([[0, 0.5], [1, 0]], (["y", "x"], None))
    expected = [[0, -np.inf], [-np.inf, np.log(0.5)], [-np.inf, -np.inf]]
    assert score_matrix(scores, 3, ["x", "y"]).tolist() == expected
    assert score_matrix(Relation.from_weights([[-2]], (None, ["x"])), 1, ["x"]).tolist() == [[-2]]
    with pytest.raises(Error, match="several scores"):
        score_matrix(Relation.from_counts([[2]], (["x"], None)), 1, ["x"])
