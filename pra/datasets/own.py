"""The user's own texts: a table of texts and labels, or a folder with a folder for each class."""

from pathlib import Path
from typing import Any

from pra import columns, files
from pra.compiler.errors import Error
from pra.datasets.collection import Collection, Document

_USUAL = {
    "text": ("text", "message", "body"),
    "label": ("label", "class", "category"),
    "id": ("id",),
}


def from_file(
    path: str | Path,
    test: str | Path | None = None,
    *,
    text: str | None = None,
    label: str | None = None,
    test_every: int = 5,
    **options: Any,
) -> Collection:
    """`text` and `label` are columns, by name or by number from 1. A `test` file needs no labels.

    The options are those of `pra.files.read_table`.
    """
    table = files.read_table(path, **options)
    text, label = _column(table, "text", text), _column(table, "label", label)
    if text == label:
        raise Error(f"`{text}` cannot hold both the texts and the labels")
    train = _rows(table, text, label)
    if test is None:
        return Collection.holding_out(table.origin, train, test_every)
    other = files.read_table(test, **options)
    found = (name for name in other.frame.columns if name.lower() == label.lower())
    rows = _rows(other, _column(other, "text", text), next(found, None))
    return Collection.of(table.origin, train, rows)


def from_folder(
    path: str | Path,
    test: str | Path | None = None,
    *,
    test_every: int = 5,
    encoding: str = "utf-8",
) -> Collection:
    """Each file below a class's folder is a text; hidden files are not.

    A folder that holds just `train` and `test` is those two parts. Files that lie directly in
    the test folder have no label.
    """
    root = Path(path)
    if test is None and {each.name for each in root.glob("[!.]*")} == {"train", "test"}:
        root, test = root / "train", root / "test"
    train = _files(root, encoding)
    if loose := [each.id for each in train if not each.labels]:
        fix = "Move it into its class's folder, or out of this one."
        raise Error(f"{root / loose[0]} has no class", fix=fix)
    if test is None:
        return Collection.holding_out(str(path), train, test_every)
    return Collection.of(str(path), train, _files(Path(test), encoding))


def named_texts(
    path: str | Path, *, text: str | None = None, id: str | None = None, **options: Any
) -> dict[str, str]:
    """Texts to search, or queries: the files below a folder by their paths, or a table's rows.

    A row is named by the column `id`, or else by its number from 1.
    """
    if Path(path).is_dir():
        encoding = options.pop("encoding", "utf-8")
        if text or id or options:
            raise Error(f"{path} is a folder, so the only option for reading it is the encoding")
        return {each.id: each.text for each in _files(Path(path), encoding)}
    table = files.read_table(path, **options)
    has_id = id is not None or "id" in map(str.lower, table.frame.columns)
    id = _column(table, "id", id) if has_id else None
    texts: dict[str, str] = {}
    for at, row in enumerate(_rows(table, _column(table, "text", text), id, "id")):
        name = row.labels[0] if has_id else row.id
        if name in texts:
            raise Error(f"{table.place(at)}: an earlier row has the id {name} too")
        texts[name] = row.text
    return texts


def _column(table: files.FileTable, role: str, wanted: str | None) -> str:
    names = table.frame.columns
    known = {str(at): name for at, name in enumerate(names, 1)}
    known |= {name.lower(): name for name in names}
    for key in _USUAL[role] if wanted is None else (wanted.lower(),):
        if key in known:
            return known[key]
    raise Error(
        f"{table.origin} has no column `{wanted or role}`",
        fix=f"Choose one with --{role}, by name or number: {', '.join(names)}.",
    )


def _rows(
    table: files.FileTable, text: str, label: str | None, role: str = "label"
) -> list[Document]:
    for name in filter(None, (text, label)):
        if table.frame[name].dtype.is_nested():
            raise Error(f"{table.origin}: the column `{name}` holds lists or objects, not text")
    texts = table.frame[text].cast(str).fill_null("").to_list()
    labels: list[list[str]] = [[] for _ in texts]
    if label is not None:
        cells = table.frame[label].cast(str)
        if cells.has_nulls():
            raise columns.missing(f"{table.place(cells.is_null().arg_true()[0])}: the {role}")
        labels = [[cell] for cell in cells]
    pairs = enumerate(zip(texts, labels, strict=True), 1)
    return [Document(str(row), *pair) for row, pair in pairs]


def _files(root: Path, encoding: str) -> list[Document]:
    if not root.is_dir():
        raise Error(f"{root} is not a folder")
    found = sorted(path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return [
        Document(path.as_posix(), files.read_text(root / path, encoding), list(path.parts[:-1][:1]))
        for path in found
        if not any(part.startswith(".") for part in path.parts)
    ]
