"""The collections that have a name."""

import html
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from pra.compiler.errors import Error
from pra.datasets.collection import Collection, Corpus, Document
from pra.datasets.own import from_file

Members = Iterable[tuple[PurePosixPath, str]]
Parts = tuple[list[Document], list[Document]]
Content = TypeVar("Content")


@dataclass(frozen=True)
class Archive(Generic[Content]):
    url: str
    sha256: str
    read: Callable[[Members], Content | None]  # None if the files are not this collection's


def load(name: str, source: str | Path | None = None) -> Collection:
    """`source` is the makers' archive, a folder that has it, or the archive unpacked.

    Without it the archive is looked for below the folder `PRA_DATA`, and else downloaded once.
    """
    if name == "example":
        with resources.as_file(resources.files("pra.datasets") / "example.csv") as path:
            return replace(from_file(path, test_every=4, comment="#"), name=name)
    return Collection.of(name, *_read(name, source, _ARCHIVES, NAMES))


def load_corpus(name: str, source: str | Path | None = None) -> Corpus:
    """A collection to search, with its queries and judgements. `source` is as for `load`."""
    return _read(name, source, _CORPORA, CORPORA)


def _read(
    name: str, source: str | Path | None, known: dict[str, Archive[Content]], names: Iterable[str]
) -> Content:
    if name not in known:
        raise Error(f"there is no collection called {name}", fix=f"Choose from {', '.join(names)}.")
    archive = known[name]
    if source is not None:
        path = _find(archive, source) or Path(source)
    else:
        path = _find(archive, os.environ.get("PRA_DATA")) or _download(archive)
    try:
        content = archive.read(_members(path))
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise Error(f"cannot read {path}: {str(error).splitlines()[0]}") from None
    if content is None:
        raise Error(f"{path} does not hold {name}", fix=f"Its archive is {archive.url}")
    return content


def _find(archive: Archive[Content], folder: str | Path | None) -> Path | None:
    return (
        min(Path(folder).rglob(PurePosixPath(archive.url).name), default=None) if folder else None
    )


def _download(archive: Archive[Content]) -> Path:
    import pooch

    name = PurePosixPath(archive.url).name
    folder = Path(os.environ.get("PRA_CACHE") or pooch.os_cache("pdatalog")) / "datasets"
    try:
        return Path(pooch.retrieve(archive.url, f"sha256:{archive.sha256}", name, folder))
    except (OSError, ValueError) as error:
        raise Error(
            f"cannot download {archive.url}: {error}",
            fix=f"Get {name} another way, and name it with --source or its folder with PRA_DATA.",
        ) from None


def _members(path: Path) -> Iterator[tuple[PurePosixPath, str]]:
    """Each file's name and text. Nothing is unpacked to disk."""
    if path.is_dir():
        for file in filter(Path.is_file, path.rglob("*")):
            yield PurePosixPath(file.as_posix()), file.read_bytes().decode("latin-1")
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield PurePosixPath(member.name), content.read().decode("latin-1")


def _reuters(members: Members) -> Parts | None:
    """The ModApte split, with the classes that have a training and a test document."""
    parts: dict[str, list[Document]] = {"TRAIN": [], "TEST": []}
    for _, content in sorted(each for each in members if each[0].suffix == ".sgm"):
        for story in content.split("<REUTERS ")[1:]:
            head = re.match(r'TOPICS="YES" LEWISSPLIT="(TRAIN|TEST)".*? NEWID="(\d+)"', story)
            if head:
                topics = re.findall("<D>(.*?)</D>", _between(story, "<TOPICS>", "</TOPICS>"))
                text = _between(story, "<TEXT", "</TEXT>").partition(">")[2]
                text = re.sub(r"(?s)<(DATELINE|AUTHOR)>.*?</\1>|<[^>]*>", " ", text)
                parts[head[1]].append(Document(head[2], html.unescape(text).strip(), topics))
    in_train, in_test = ({t for each in part for t in each.labels} for part in parts.values())
    classes = in_train & in_test
    train, test = (
        [replace(each, labels=kept) for each in part if (kept := sorted(classes & {*each.labels}))]
        for part in parts.values()
    )
    return (train, test) if train and test else None


def _between(text: str, start: str, end: str) -> str:
    return text.partition(start)[2].partition(end)[0]


def _newsgroups(members: Members) -> Parts | None:
    """The "bydate" split: whole messages, headers included."""
    parts: dict[str, list[Document]] = {"20news-bydate-train": [], "20news-bydate-test": []}
    for path, text in sorted(members):
        if (part := path.parent.parent.name) in parts and path.name.isdigit():
            group = path.parent.name
            parts[part].append(Document(f"{group}/{path.name}", text, [group]))
    train, test = parts.values()
    return (train, test) if train and test else None


def _cranfield(members: Members) -> Corpus | None:
    """The abstracts, which repeat their titles. Cleverdon's grades 1 to 4 become gains 4 to 1."""
    texts = {path.name: text for path, text in members}
    if not {"cran.all.1400", "cran.qry", "cranqrel"} <= texts.keys():
        return None

    def numbered(text: str) -> dict[str, str]:  # by position, as the judgements have it
        records = enumerate(re.split(r"(?m)^\.I ", text)[1:], 1)
        return {str(at): record.partition("\n.W")[2].strip() for at, record in records}

    judgements: dict[str, dict[str, int]] = {}
    for query, doc, grade in re.findall(r"(\d+) +(\d+) +(-?\d)", texts["cranqrel"]):
        judgements.setdefault(query, {})[doc] = 5 - int(grade) if int(grade) > 0 else 0
    return Corpus(numbered(texts["cran.all.1400"]), numbered(texts["cran.qry"]), judgements)


_ARCHIVES = {
    # Reuters Ltd. and Carnegie Group; prepared by David Lewis. For research use only.
    "reuters": Archive(
        "https://kdd.ics.uci.edu/databases/reuters21578/reuters21578.tar.gz",
        "3bae43c9b14e387f76a61b6d82bf98a4fb5d3ef99ef7e7075ff2ccbcf59f9d30",
        _reuters,
    ),
    # Collected by Ken Lang; this version by Jason Rennie.
    "20news": Archive(
        "http://qwone.com/~jason/20Newsgroups/20news-bydate.tar.gz",
        "8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610",
        _newsgroups,
    ),
}
NAMES = ("example", *_ARCHIVES)

_CORPORA = {
    # Cyril Cleverdon and colleagues.
    "cranfield": Archive(
        "http://ir.dcs.gla.ac.uk/resources/test_collections/cran/cran.tar.gz",
        "8c48a8412e4a7e6e0dd5af99c959f8d75fdf88135602adc1a56aa22770652d64",
        _cranfield,
    ),
}
CORPORA = tuple(_CORPORA)
