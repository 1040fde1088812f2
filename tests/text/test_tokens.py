import json
import random
import unicodedata

import numba
import numpy as np
import pytest

from monitor.posts.batch import Texts
from monitor.text import scan
from monitor.text import tokens as t
from monitor.text.cleaning import clean, room_for
from monitor.text.tokens import original_spans, tokenise, word_hashes

PIECES = [
    *"aaabeoOSZ019 \n\t\0@#$_'`&;.,:!?-/()<=^*\"",
    *"éßİǅЖж小米ｶﾞかก้की한ﷺﬃ…’\u0301\u200b\u200d\ufe0f\u1112\u1161\u11ab😀🏽♀🇬🇧𝗔\U0010ffff",
    *["&amp;", "&#", "&#x", "&lt;", "&#9999999;", "&#55296;", "http://", "www.", ".com", "n't"],
    *[" ", " ", " the ", " Acme ", " OK ", "international", ".bsky.", ":-)", "ooo", "'s"],
]


def read(text):
    tokens = tokenise(Texts.of([text]))
    return [tokens.string(i) for i in range(len(tokens.word))]


def words(text):
    return tokenise(Texts.of([text])).word.tolist()


def marked(text, flag):
    tokens = tokenise(Texts.of([text]))
    return [tokens.string(i) for i in np.flatnonzero(tokens.flags & flag)]


def columns(tokens, row):
    span = slice(tokens.first[row], tokens.first[row + 1])
    sizes = tokens.end[span] - tokens.start[span]
    return tokens.word[span].tolist(), tokens.flags[span].tolist(), sizes.tolist()


def noise(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randrange(60))) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("Acme's app isn't OK, I'll go", "acme 's app isn't ok , i 'll go"),
        ("l'Oréal 'quoted'", "l ' oreal ' quoted '"),
        ("#WorstServiceEver #USAirways #DVDs", "#worst service ever #us airways #dvds"),
        ("#acme_fail #Top10 #a#b", "#acme _fail #top 10 #a #b"),
        ("3.50, 1,000 at 10:30. iPhone15", "3.50 , 1,000 at 10:30 . iphone15"),
        ("AT&amp;T &amp;lt;3 &#x41;&#66; R&D; &#0;", "at & t <3 ab r & d ; & #0 ;"),
        ("wait... what?!! Acme™ x²", "wait ... what ? !! acme ™ x ²"),
        ("小米14太差了", "小 米 14 太 差 了"),
        ("น้ำ की सेवा", "น้ํ า की सेवा"),
        ("😡😡 🇬🇧🇫🇷 👩‍💻", "😡 😡 🇬🇧 🇫🇷 👩‍💻"),
        ("great:) note:(see) 1<30", "great :) note : ( see ) 1 < 30"),
    ],
)
def test_text_is_cut_into_tokens(text, expected):
    assert read(text) == expected.split()


@pytest.mark.parametrize(
    "forms",
    [
        [
            "acme",
            "ACME",
            "𝗔𝗰𝗺𝗲",
            "ＡＣＭＥ",
            "ⓐⓒⓜⓔ",
            "ᴀᴄᴍᴇ",
            "Ac\u200bme",
            "ac\xadme",
            "@Acme",
            "$ACME",
        ],
        ["nestle", "Nestlé", "Nestle\u0301", "NESTL&Eacute;", "#Nestlé"],
        ["strasse", "Straße", "STRAẞE"],
        ["istanbul", "İstanbul", "ıstanbul"],
        ["οδος", "ΟΔΌΣ"],
        ["dont", "don't", "don’t", "DON`T", "don&#39;t"],
        ["awful", "AWFULLLLL", "aaawfuuul"],
        ["good", "goooood", "goooddd"],
        ["happy", "happyyyy", "happpppy"],
        ["очень", "ОООЧЕНЬ"],
        ["internationalisation", "Internationalisatiooon", "#internationalisation"],
        ["❤", "❤️"],
        ["🤦", "🤦🏽", "🤦🏽‍♀️", "🤦‍♂️"],
        [":)", ":-)", "=)", ":))))", "：）"],
        ["...", "…", "....."],
        ["ガス", "ｶﾞｽ", "カ\u3099ス"],
        ["삼성", unicodedata.normalize("NFD", "삼성")],
        ["كتب", "كَتَبَ", "كـتـب"],
    ],
    ids=lambda forms: ascii(forms[0]),
)
def test_forms_of_one_word_share_a_hash(forms):
    assert [words(form) for form in forms] == [words(forms[0])] * len(forms)


@pytest.mark.parametrize(
    ("one", "other"),
    [("good", "god"), ("aapl", "apl"), ("1000", "10"), ("か", "が"), (":)", ":("), (".", "...")],
)
def test_different_words_stay_apart(one, other):
    assert words(one) != words(other)


@pytest.mark.parametrize(
    ("flag", "text", "expected"),
    [
        (t.LINK, "(see https://a.co/x?y=1), Acmehttp://b.co", "https://a.co/x?y=1 http://b.co"),
        (t.LINK, "www.acme.com bit.ly/x Booking.com and/or 3.5/5", "www.acme.com bit.ly/x"),
        (t.LINK, "http://t.cn/x小米 http://t.co/y😀", "http://t.cn/x http://t.co/y"),
        (t.HANDLE, "hi@united .@a_b ann@acme.com @ me", "@united @a_b"),
        (t.PART, "@ann@mastodon.social @bo.bsky.social", "@mastodon.social .bsky.social"),
        (t.TICKER, "$AAPL$FB $5 Micro$oft ($v)", "$aapl $fb $v"),
        (t.CAPITALS, "I AM So McDONALD, ДА #EpicFAIL", "am да fail"),
        (t.CAPITALISED, "I am So @Acme éÉ Да", "i so @acme да"),
        (t.STRETCHED, "good sooo 1000 !! :))", "sooo !! :))"),
        (t.CLAUSE, "a, b - c-d e.com; f。", ", - ; 。"),
        (t.SENTENCE, "a, b! c? d.", "! ? ."),
        (t.NEWLINE, "a\nb \r\n c d", "b c"),
        (t.NUMBER, "a1 12 3.5", "12 3.5"),
    ],
)
def test_flags(flag, text, expected):
    assert marked(text, flag) == expected.split()


def test_hashes_never_change_because_model_files_hold_them():
    assert word_hashes(["a", ",", "good", ":)", "очень", "two words", ""]).tolist() == [
        2764076084049132982,
        14367181784927050555,
        6442854882310670606,
        18358332209539736842,
        7543279575327502067,
        0,
        0,
    ]


def spans_in(text):
    """Behind another text, which must not shift them."""
    texts = Texts.of(["é &lt;", text])
    tokens = tokenise(texts)
    return list(zip(*original_spans(texts, tokens), strict=True))[tokens.first[1] :]


def test_original_spans_cover_what_was_written():
    text = "𝗦𝗼 bad&amp;  Nestle\u0301 🤦🏽‍♀️ ｶﾞ!"
    found = [text[start:end] for start, end in spans_in(text)]
    assert found == ["𝗦𝗼", "bad", "&amp;", "Nestle\u0301", "🤦🏽‍♀️", "ｶﾞ", "!"]


@pytest.mark.fuzz
def test_a_text_reads_the_same_in_any_batch_and_at_any_offset():
    texts = noise(1, 1500)
    batch = tokenise(Texts.of(texts))
    shifted = tokenise(Texts.of([" " * (i % 70) + text for i, text in enumerate(texts)]))
    for row, text in enumerate(texts):
        alone = columns(tokenise(Texts.of([text])), 0)
        assert columns(batch, row) == alone == columns(shifted, row), json.dumps(text)


def test_the_fast_path_reads_what_the_slow_path_reads(monkeypatch):
    texts = Texts.of(noise(2, 10_000))
    fast = tokenise(texts)
    # The same kernel, compiled again with a table in which no byte starts a plain token.
    monkeypatch.setattr(t, "scan", numba.njit(scan.scan.py_func))
    monkeypatch.setattr(scan, "_PLAIN", np.zeros(256, np.int32))
    slow = tokenise(texts)
    for row in range(len(texts.start)):
        assert columns(fast, row) == columns(slow, row), json.dumps(texts.string(row))


@pytest.mark.fuzz
def test_tokens_are_in_order_and_hold_all_but_the_spaces():
    texts = noise(3, 3000)
    tokens = tokenise(Texts.of(texts))
    assert (tokens.start < tokens.end).all()
    assert (tokens.end[:-1] <= tokens.start[1:]).all()
    covered = "".join(tokens.string(i) for i in range(len(tokens.word)))
    visible = {ord(blank): None for blank in " \t\n\0\u200d\U0010ffff"}
    assert covered.translate(visible) == tokens.folded.tobytes().decode().translate(visible)
    for text in texts[:500]:
        places = [place for span in spans_in(text) for place in span]
        assert places == sorted(places)
        assert all(0 <= place <= len(text) for place in places)


def test_cleaning_is_the_same_on_its_quick_paths_and_when_it_notes_origins():
    texts = Texts.of([*noise(4, 3000), "好\u200d吗 a\u200db =\u0338 e\u0301"])
    slow = clean(texts, np.zeros(room_for(texts), np.int64))
    cased, _, first = clean(texts)
    assert first.tolist() == slow[2].tolist()
    assert cased[: first[-1]].tobytes() == slow[0][: first[-1]].tobytes()


@pytest.mark.fuzz
def test_every_character_cleans_to_valid_text():
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    for texts in (["".join(characters)], characters[:0x20000]):
        tokens = tokenise(Texts.of(texts))
        assert len(tokens.cased.tobytes().decode()) > len(texts) / 2
        assert len(tokens.folded.tobytes().decode()) > len(texts) / 2


@pytest.mark.fuzz
@pytest.mark.parametrize(("piece", "each"), [("a,", 2), ("ŉ ", 2), ("😀", 1), ("#a", 1), ("$", 1)])
def test_a_long_dense_text_loses_no_token(piece, each):
    assert len(words(piece * 20_000)) == 20_000 * each
