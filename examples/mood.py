"""Sorts messages by mood, after labelling its own training data from two lists of words."""

from collections.abc import Iterable, Iterator

import self_labelling as shared

from pra.text import Tokeniser

# Both lists are model-written.
POSITIVE = """
    admire adorable adore amazing appreciate appreciated awesome beautiful best blessed bravo
    brilliant celebrate cheerful cheers congrats congratulations cool cute delicious delighted
    delightful enjoy enjoyed enjoying excellent excited exciting fabulous fantastic favorite
    favourite friendly fun glad good gorgeous grateful great happy helpful hilarious impressed
    impressive incredible inspiring joy kudos love loved lovely loves loving lucky nice outstanding
    perfect pleasant pleased pleasure proud relaxing smile smiling splendid stunning superb sweet
    terrific thank thankful thanks thrilled wonderful wow yay
"""
NEGATIVE = """
    afraid angry annoyed annoying ashamed awful bad boring broken corrupt crap cruel damn depressed
    depressing disappointed disappointing disappointment disaster disgrace disgusting dreadful dumb
    evil fail failed failure frustrated frustrating furious hate hated hates hell horrible hurt
    idiot idiots incompetent liar lies lonely lousy mad mess miserable nasty nightmare pain painful
    pathetic poor ridiculous rude ruined sad scared shame sick stuck stupid suck sucks terrible
    tired ugh ugly unacceptable unfair unhappy unhelpful upset useless waste worse worst wrong
"""
LISTS = {"positive": set(POSITIVE.split()), "negative": set(NEGATIVE.split())}
TOKENISER = Tokeniser(stop_words="english", skip=(r"http\S+", r"@\w+"), keep=(r"[:;]-?[()]",))


def labelled(texts: Iterable[str], least: int) -> Iterator[shared.Example]:
    """With d words of one list and none of the other, a message counts 2 ** (d - 1) times."""
    for text in texts:
        words = shared.words(text)
        hits = {mood: d for mood in LISTS if (d := sum(word in LISTS[mood] for word in words))}
        match list(hits.items()):
            case []:
                yield {"text": text, "label": "neutral", "times": 1}
            case [(mood, d)] if d >= least:
                yield {"text": text, "label": mood, "times": 2 ** (min(d, 10) - 1)}


def main() -> None:
    parser = shared.arguments(__doc__)
    parser.add_argument("--least", type=int, default=1, help="listed words that make a mood")
    given = parser.parse_args()
    texts = (shared.field(message, given.text) for message in shared.messages(given.train))
    examples = shared.balanced(labelled(texts, given.least), ("positive", "negative", "neutral"))
    classifier = shared.trained(examples, given.words, TOKENISER)

    test = list(shared.messages(given.test or given.train))
    new = [shared.field(message, given.text) for message in test]
    moods = shared.classified(classifier, new)
    if given.truth:
        print(shared.scores([str(shared.field(message, given.truth)) for message in test], moods))
    else:
        print("\n".join(f"{mood:<8} {text!r}" for mood, text in zip(moods, new, strict=True)))


if __name__ == "__main__":
    main()
