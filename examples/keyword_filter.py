"""Keeps the messages about what some keywords mean together: looser than AND, tighter than OR."""

from collections.abc import Iterable, Iterator

import self_labelling as shared

from pra.text import Tokeniser


def labelled(texts: Iterable[str], keywords: set[str]) -> Iterator[shared.Example]:
    """One keyword alone does not count. With d of them, a message counts 3 ** (d - 1) times."""
    for text in texts:
        if d := sum(word in keywords for word in shared.words(text)):
            label = "relevant" if d > 1 else "other"
            yield {"text": text, "label": label, "times": 3 ** (min(d, 10) - 1)}


def main() -> None:
    parser = shared.arguments(__doc__)
    parser.add_argument("--keywords", default="solar panel roof", help="two or more words")
    parser.add_argument("--relevant", default="true", help="the --truth of a relevant message")
    given = parser.parse_args()
    keywords = set(shared.words(given.keywords))
    texts = (shared.field(message, given.text) for message in shared.messages(given.train))
    examples = shared.balanced(labelled(texts, keywords), ("relevant", "other"))
    # The keywords made the labels, so only the words around them are learnt.
    tokeniser = Tokeniser(stop_words="english", skip=(r"http\S+", *(rf"\b{k}\b" for k in keywords)))
    classifier = shared.trained(examples, given.words, tokeniser)

    test = shared.messages(given.test or given.train)
    matches = [m for m in test if keywords & set(shared.words(shared.field(m, given.text)))]
    new = [shared.field(message, given.text) for message in matches]
    found = [
        "relevant" if keywords <= set(shared.words(text)) else label
        for text, label in zip(new, shared.classified(classifier, new), strict=True)
    ]
    if given.truth and matches:
        values = (str(shared.field(message, given.truth)).lower() for message in matches)
        truth = ["relevant" if value == given.relevant.lower() else "other" for value in values]
        print(shared.scores(truth, found))
    else:
        print(
            "\n".join(repr(t) for t, label in zip(new, found, strict=True) if label == "relevant")
        )


if __name__ == "__main__":
    main()
