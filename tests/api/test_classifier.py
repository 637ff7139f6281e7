import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import pra
from pra.sklearn import Classifier
from pra.text import Tokeniser

RANDOM = np.random.default_rng(0)
Y = RANDOM.choice(["cat", "dog", "eel"], 45)
X = RANDOM.poisson(0.6 + (np.arange(9) % 3 == np.unique(Y, return_inverse=True)[1][:, None]))
TEXTS = ["goal match", "bank rate", "goal team", "team match win"]
TOPICS = ["sport", "money", "sport", "sport"]


@pytest.fixture(autouse=True)
def no_compiling(monkeypatch):
    monkeypatch.setenv("PRA_JIT", "never")


def test_scikit_learns_checks():
    results = check_estimator(Classifier(), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array, lambda x: x / 3])
def test_equals_multinomial_nb(form):
    ours, theirs = (kind(alpha=0.3).fit(form(X), Y) for kind in (Classifier, MultinomialNB))
    assert ours.predict_proba(form(X)) == pytest.approx(theirs.predict_proba(form(X)))
    assert (ours.predict(form(X)) == theirs.predict(form(X))).all()


@pytest.mark.parametrize("labels", [Y, Y == "cat", np.where(Y == "cat", -1, 10**12), Y.astype("O")])
def test_partial_fit_equals_fit_with_a_class_that_comes_late(labels):
    learner = Classifier()
    for batch in np.array_split(np.argsort(labels)[::-1], 5):
        learner.partial_fit(X[batch], labels[batch])
    theirs = MultinomialNB().fit(X, labels)
    assert learner.predict_proba(X) == pytest.approx(theirs.predict_proba(X))
    assert learner.class_count_.tolist() == theirs.class_count_.tolist()
    assert learner.predict(X).tolist() == theirs.predict(X).tolist()
    assert learner.classes_.dtype == theirs.classes_.dtype


def test_a_search_over_programs_and_their_parameters():
    assert Classifier("score_knn").get_params()["k"] == 45
    grid = [{"alpha": [0.1, 50.0]}, {"program": ["score_knn"], "k": np.array([1, 9])}]
    scores = GridSearchCV(Classifier(), grid, cv=3).fit(X, Y).cv_results_["mean_test_score"]
    theirs = GridSearchCV(MultinomialNB(), grid[0], cv=3).fit(X, Y).cv_results_["mean_test_score"]
    assert scores[:2] == pytest.approx(theirs)
    assert scores[2] != scores[3]


def test_texts_directly_in_a_pipeline_and_through_joblib(tmp_path):
    new = ["bank goal rate", "", "unseen"]
    expected = make_pipeline(CountVectorizer(), MultinomialNB()).fit(TEXTS, TOPICS)
    for ours in (Classifier(), make_pipeline(CountVectorizer(), Classifier())):
        joblib.dump(ours.fit(TEXTS, TOPICS), tmp_path / "m")
        loaded = joblib.load(tmp_path / "m", mmap_mode="r")
        assert loaded.predict_proba(new) == pytest.approx(expected.predict_proba(new))
    letters = clone(Classifier(tokeniser=Tokeniser(unit="char", ngrams=3))).fit(TEXTS, TOPICS)
    assert letters.predict(["banking rates"]).tolist() == ["money"]


def test_documents_with_no_score_get_the_priors():
    knn = Classifier("score_knn", k=1).fit(TEXTS, TOPICS)
    assert knn.predict(["bank", "", "unseen"]).tolist() == ["money", "sport", "sport"]
    assert knn.predict_proba(["", "unseen"]) == pytest.approx(np.array([[0.25, 0.75]] * 2))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_several_labels(form):
    labels = [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 0, 0]]
    knn = Classifier("score_knn", k=1).fit(TEXTS, form(labels))
    assert knn.predict(TEXTS[:3]).tolist() == labels[:3]


def test_a_file_with_the_document_first_and_negative_scores(tmp_path):
    path = tmp_path / "mine.pd"
    path.write_text("$by = 1; s SUM(D, C) :- test_term(T, D) & term_class(T, C) & {$by};")
    assert Classifier(path).fit(TEXTS, TOPICS).predict(["goal goal bank"]).tolist() == ["sport"]
    contrary = Classifier(str(path), by=-1).fit(TEXTS, TOPICS)
    assert contrary.predict(["goal goal bank"]).tolist() == ["money"]
    assert contrary.why("goal goal bank").reasons[0].values == ("bank",)
    with pytest.raises(pra.Error, match="negative"):
        contrary.predict_proba(["goal"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Classifier(alpah=1).fit(X, Y), "no parameter `alpah`"),
        (lambda: Classifier("cosine").fit(X, Y), "not a classifier"),
        (lambda: Classifier().fit(-X, Y), "Negative"),
        (lambda: Classifier().fit(X, Y[1:]), "44 labels"),
        (lambda: Classifier().fit(X, Y).predict(TEXTS), "fitted on a matrix"),
        (lambda: Classifier().fit(X, Y).partial_fit(X, np.arange(45) % 2), "Mix of label"),
    ],
)
def test_mistakes(attempt, message):
    with pytest.raises(pra.Error, match=message):
        attempt()
