"""Other fast classifiers, to measure ours beside. Each maps a list of texts to labels."""

import re
import tempfile

import fasttext
from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB as RiverNB
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

# A Chinese character, a word, or a punctuation mark or emoji.
TOKEN = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|[^\w\s]"
CHINESE = re.compile(r"[\u4e00-\u9fff]")


def logistic(rows, class_weight="balanced", solver="lbfgs"):
    vectoriser = TfidfVectorizer(
        token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True, min_df=2
    )
    regression = LogisticRegression(C=3, class_weight=class_weight, solver=solver, max_iter=500)
    return _fitted(rows, vectoriser, regression)


def hashing_bayes(rows):
    """scikit-learn at its fastest: single words, hashed."""
    pattern = {"token_pattern": TOKEN} if rows[0].lang == "zh" else {}
    vectoriser = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None, **pattern)
    return _fitted(rows, vectoriser, MultinomialNB(alpha=0.3, fit_prior=False))


def fast_text(rows, word_ngrams=2):
    def prepare(text):
        return text.lower().replace("\n", " ")

    def spaced(text):
        return CHINESE.sub(r" \g<0> ", prepare(text))

    clean = spaced if rows[0].lang == "zh" else prepare
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{row.label} {clean(row.text)}\n" for row in rows)
        file.flush()
        model = fasttext.train_supervised(
            file.name, dim=16, epoch=10, wordNgrams=word_ngrams, bucket=500_000, thread=1, verbose=0
        )
    return lambda texts: [best[9:] for (best,) in model.predict(list(map(clean, texts)))[0]]


def river(rows):
    model = BagOfWords() | RiverNB()
    for row in rows:
        model.learn_one(row.text, row.label)
    return lambda texts: list(map(model.predict_one, texts))


def vader(_rows=()):
    analyser = SentimentIntensityAnalyzer()

    def label(text):
        compound = analyser.polarity_scores(text)["compound"]
        return "positive" if compound >= 0.05 else "negative" if compound <= -0.05 else "neutral"

    return lambda texts: list(map(label, texts))


def _fitted(rows, *steps):
    return make_pipeline(*steps).fit([r.text for r in rows], [r.label for r in rows]).predict


PEERS = {
    "scikit-learn TF-IDF + logistic": logistic,
    "scikit-learn hashing + NB": hashing_bayes,
    "fastText": fast_text,
    "fastText, single words": lambda rows: fast_text(rows, word_ngrams=1),
    "VADER": vader,
    "river MultinomialNB": river,
}
