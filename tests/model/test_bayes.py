"""Naive Bayes against the textbook, against scikit-learn, and against its own invariants."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from monitor.errors import InputError
from monitor.model import FeatureOptions, Model, NaiveBayes
from monitor.model.rows import label_numbers, subjects_of
from monitor.model.verdicts import TIE
from monitor.posts.post import Row
from monitor.sentiment import LABELS, NEGATIVE, POSITIVE

WORDS_ONLY = FeatureOptions(pairs=False, prefixes=False)
VOCABULARY = ["good", "bad", "not", "but", "Fine", "AWFUL", "the", "service", "slow", "quick"]
VOCABULARY += ["!", ",", "😡", "小", "米", "@ann", "42"]

kinds = st.sampled_from(["multinomial", "bernoulli", "vote"])
texts = st.lists(st.sampled_from(VOCABULARY), max_size=12).map(" ".join) | st.text(max_size=30)
examples = st.lists(st.tuples(texts, st.sampled_from(LABELS)), min_size=1, max_size=12)
quick = settings(max_examples=40)


def taught(pairs, kind="multinomial", **options):
    bayes = NaiveBayes(kind, **options)
    bayes.learn(*zip(*pairs, strict=True))
    return bayes


def test_bernoulli_counts_absent_words():
    positive = ["love", "love", "love", "love hate", "elephant", ""]
    negative = ["love", "hate", "hate", "hate", "elephant", ""]
    pairs = [(t, "positive") for t in positive] + [(t, "negative") for t in negative]
    bayes = taught(pairs, "bernoulli", smoothing=0, features=WORDS_ONLY)
    for text, expected in [
        ("love elephant", {"positive": 0.0926, "negative": 0.0139}),
        ("love hate elephant", {"positive": 0.0185, "negative": 0.0139}),
    ]:
        assert bayes.likelihoods(text) == pytest.approx(expected, abs=5e-5)
        served = bayes.model().verdicts([text])
        assert served.sentiment[0] == POSITIVE
        odds = expected["positive"] / sum(expected.values())
        assert served.probabilities[0, POSITIVE] == pytest.approx(odds, abs=1e-3)


def test_a_word_in_30_percent_against_half_a_percent():
    pairs = [("prize" * (i < 60), "negative") for i in range(200)]
    pairs += [("prize" * (i < 1), "positive") for i in range(200)]
    model = taught(pairs, "bernoulli", smoothing=0, features=WORDS_ONLY).model()
    assert model.verdicts(["prize"]).probabilities[0, NEGATIVE] == pytest.approx(0.9836, abs=5e-5)


def test_a_word_seen_once_with_little_smoothing():
    pairs = [("the film shines", "positive"), ("the film drags", "negative")]
    model = taught(pairs, smoothing=0.01, features=WORDS_ONLY).model()
    negative, neutral, positive = model.verdicts(["the film shines"]).probabilities[0]
    assert (positive / negative, neutral) == (pytest.approx(101, rel=1e-5), 0)


def matrices(options, *corpora):
    """Each corpus's features, with a column for each that the first has."""
    found = [subjects_of([Row(text) for text in texts]).features(options) for texts in corpora]
    keys = np.unique(found[0].keys[found[0].values > 0])
    for features in found:
        known = np.isin(features.keys, keys)
        places = features.owners()[known], np.searchsorted(keys, features.keys[known])
        yield csr_matrix((features.values[known].astype(float), places), (features.rows, len(keys)))


@pytest.mark.parametrize("classes", [LABELS, ("negative", "positive")])
@pytest.mark.parametrize("smoothing", [1.0, 0.1])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("multinomial", FeatureOptions()),
        ("multinomial", FeatureOptions(repeats=True, capitals=2, characters=True)),
        ("bernoulli", FeatureOptions()),
        ("vote", FeatureOptions()),
    ],
)
def test_agrees_with_scikit_learn(kind, options, smoothing, classes):
    draw = random.Random(1)
    corpus = [" ".join(draw.choices(VOCABULARY, k=draw.randint(1, 25))) for _ in range(400)]
    labels = draw.choices(classes, range(1, len(classes) + 1), k=300)
    pairs = list(zip(corpus[:300], labels, strict=True))
    model = taught(pairs, kind, smoothing=smoothing, features=options).model()
    ours = model.verdicts(corpus[300:]).probabilities[:, label_numbers(classes)]

    learnt, asked = matrices(options, corpus[:300], corpus[300:])
    peers = {"multinomial": [MultinomialNB], "bernoulli": [BernoulliNB]}
    peers["vote"] = [MultinomialNB, BernoulliNB, ComplementNB]
    fitted = [peer(alpha=smoothing).fit(learnt, labels) for peer in peers[kind]]
    # ComplementNB leaves out the prior, which our vote counts for every member.
    logs = [
        peer.predict_log_proba(asked) + isinstance(peer, ComplementNB) * peer.class_log_prior_
        for peer in fitted
    ]
    theirs = np.exp(np.mean(logs, 0))
    assert np.abs(ours - theirs / theirs.sum(1, keepdims=True)).max() < 1e-5


@quick
@given(kinds, examples, st.randoms())
def test_a_batch_equals_one_at_a_time_in_any_order(kind, pairs, draw):
    single = NaiveBayes(kind)
    for text, label in draw.sample(pairs, len(pairs)):
        single.learn([text], [label])
        single.model()
    assert single.model().to_bytes() == taught(pairs, kind).model().to_bytes()


@quick
@given(kinds, examples, st.lists(texts, max_size=8))
def test_scoring_changes_nothing_and_needs_no_company(kind, pairs, asked):
    bayes = taught(pairs, kind)
    model, before = bayes.model(), bayes.model().to_bytes()
    together = model.verdicts(asked).probabilities
    for text, expected in zip(asked, together, strict=True):
        assert model.verdicts([text]).probabilities[0] == pytest.approx(expected, abs=1e-12)
    assert bayes.model().to_bytes() == model.to_bytes() == before


@quick
@given(kinds, examples, examples)
def test_learning_and_then_unlearning_restores(kind, pairs, more):
    bayes = taught(pairs, kind)
    before = bayes.model().to_bytes()
    bayes.learn(*zip(*more, strict=True))
    assert bayes.model().to_bytes() != before
    bayes.unlearn(*zip(*more, strict=True))
    assert bayes.model().to_bytes() == before


@pytest.mark.fuzz
@quick
@given(kinds, st.sampled_from([0, 1]), examples, st.booleans(), st.text())
def test_any_string_gives_finite_probabilities(kind, smoothing, pairs, one_class, text):
    pairs = [(t, "positive" if one_class else label) for t, label in pairs]
    model = taught(pairs, kind, smoothing=smoothing).model()
    long = " ".join(VOCABULARY[i * i % len(VOCABULARY)] for i in range(5000))
    for each in (model, Model.from_bytes(model.to_bytes())):
        probabilities = each.verdicts([text, long, "", pairs[0][0]]).probabilities
        assert probabilities.sum(1) == pytest.approx(1)
        assert (probabilities >= 0).all()


def test_memory_is_bounded_and_common_words_stay():
    bayes = NaiveBayes(features=WORDS_ONLY, max_features=100)
    for batch in range(20):
        bayes.learn([f"good w{batch}x{i}" for i in range(50)], ["positive"] * 50)
        bayes.learn([f"bad v{batch}x{i}" for i in range(50)], ["negative"] * 50)
        assert len(bayes.model().weights.keys) <= 100
    assert bayes.model().predict(["good", "bad"]) == ["positive", "negative"]


def test_a_tie_and_an_empty_model_are_undetermined():
    model = taught([("film good", "positive"), ("film bad", "negative")]).model()
    assert model.predict(["film"]) == ["undetermined"]
    assert model.verdicts(["film"]).reason[0] == TIE
    assert NaiveBayes().model().predict(["film"]) == ["undetermined"]


def test_balancing_ignores_how_common_a_label_is():
    pairs = [("film good", "positive")] * 9 + [("film bad", "negative")]
    assert taught(pairs).model().predict(["film"]) == ["positive"]
    assert taught(pairs, balanced=True).model().predict(["film"]) == ["undetermined"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: NaiveBayes().learn(["a"], ["good"]), "not a label"),
        (lambda: NaiveBayes().learn(["a", "b"], ["positive"]), "as many labels"),
        (lambda: NaiveBayes().model().predict("text"), "list of texts"),
        (lambda: NaiveBayes("gaussian"), "kind"),
        (lambda: NaiveBayes(smoothing=-1), "smoothing"),
        (lambda: NaiveBayes(smoothing=float("nan")), "smoothing"),
        (lambda: NaiveBayes("bernoulli", features=FeatureOptions(repeats=True)), "once a text"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.parametrize("odd", [float("nan"), 5, b"good", ["good"]])
def test_an_item_that_is_not_a_string_is_refused(odd):
    bayes = NaiveBayes()
    with pytest.raises(InputError, match="item 1 is a"):
        bayes.model().predict(["good", odd, "bad"])
    with pytest.raises(InputError, match="item 1 is a"):
        bayes.learn(["good", odd], ["positive"] * 2)
    with pytest.raises(InputError, match="item 0 is a"):
        bayes.learn(["good"], ["positive"], [odd])


def test_texts_may_come_as_an_array_or_a_generator():
    bayes = NaiveBayes()
    bayes.learn(np.array(["good", "bad"]), np.array(["positive", "negative"]))
    answers = bayes.model().predict(text for text in (np.str_("bad"), None, "good"))
    assert answers == ["negative", "undetermined", "positive"]


def test_likelihoods_follow_what_is_learnt_between_calls():
    bayes = NaiveBayes(smoothing=0, features=FeatureOptions(pairs=False))
    bayes.learn(["good"], ["positive"])
    assert bayes.likelihoods("good") == {"positive": pytest.approx(1)}
    bayes.learn(["fine"], ["positive"])
    assert bayes.likelihoods("good") == {"positive": pytest.approx(0.5)}
