import json
from collections import Counter

import pytest
from sklearn.feature_extraction.text import CountVectorizer

import pra
from pra import Error
from pra.relation import Relation
from pra.text import Tokeniser

TEXTS = ["The cat's on THE mat,  again", "", "a", "Čaj für 42 Gäste: it is so_so", "mat cat", ""]


def terms(text, **options):
    return [term for (term, _), _ in Relation.from_texts([text], **options)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"lowercase": False}, {"lowercase": False}),
        ({"pattern": "[a-z]+"}, {"token_pattern": "[a-z]+"}),
        ({"stop_words": "english"}, {"stop_words": "english"}),
        ({"ngrams": (1, 3), "stop_words": ["The"]}, {"ngram_range": (1, 3), "stop_words": ["the"]}),
        ({"ngrams": 9}, {"ngram_range": (9, 9)}),
        ({"unit": "char", "ngrams": (2, 4)}, {"analyzer": "char", "ngram_range": (2, 4)}),
        ({"unit": "char"}, {"analyzer": "char"}),
    ],
)
def test_terms_are_scikit_learns(ours, theirs):
    analyse = CountVectorizer(**theirs).build_analyzer()
    expected = Counter((term, doc) for doc, text in enumerate(TEXTS) for term in analyse(text))
    relation = Relation.from_texts(TEXTS, **ours)
    assert Counter(row for row, _ in relation) == expected
    assert len(relation.bag.columns[1].runs) == len(TEXTS) + 1
    assert sorted(relation.bag.columns[0].labels) == sorted({term for term, _ in expected})


def test_skip_keep_and_separators():
    text = "RT see http://a.example/x :D e-mail"
    assert terms(text, skip=[r"http\S+", r"\bRT\b"], keep=[":D", r"\w+-\w+"]) == [
        "see",
        ":d",
        "e-mail",
    ]
    assert terms("a b]]c^d-", separators="]^-") == ["a b", "c", "d"]


def test_ids_and_no_texts():
    assert list(Relation.from_texts(["", "up"], ids=["a", "b"])) == [(("up", "b"), 1)]
    assert list(Relation.from_texts([])) == list(Relation.from_texts([""], ngrams=2)) == []


def test_a_tokeniser_survives_json():
    tokeniser = Relation.from_texts(["x"], stop_words={"b", "a"}, ngrams=2, skip="x").tokeniser
    assert Tokeniser(**json.loads(json.dumps(tokeniser.to_dict()))) == tokeniser


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("one text", {}, "list"),
        (["a", None], {}, "text 1 is None"),
        (["a", "\ud800"], {}, "text 1 is not valid"),
        (["a", "b"], {"ids": [1, 1]}, "twice"),
        (["a", "b"], {"ids": [1]}, "2 are needed"),
        (["a"], {"pattern": "(?<=a)"}, "patterns"),
        (["a"], {"ngrams": (2, 1)}, "ngrams"),
        (["a"], {"stop_words": "french"}, "english"),
        (["a"], {"stopwords": []}, "stop_words"),
    ],
)
def test_errors(texts, options, message):
    with pytest.raises(Error, match=message):
        Relation.from_texts(texts, **options)


def test_an_accent_typed_apart_makes_the_same_word():
    rows = pra.Relation.from_texts(["plain", "caf\u00e9 cafe\u0301"])
    assert [row for row, _ in rows] == [("plain", 0), ("caf\u00e9", 1), ("caf\u00e9", 1)]


def test_ngrams_longer_than_any_text_give_no_rows():
    assert len(pra.Relation.from_texts(["aa bb"], ngrams=10**12)) == 0
