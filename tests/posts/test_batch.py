from datetime import UTC, datetime

import pytest

from monitor.errors import InputError
from monitor.posts.batch import Posts, Texts
from monitor.posts.post import Post, Row

TIME = datetime(2026, 3, 14, 9, 26, 53, 123456, tzinfo=UTC)


def test_posts_come_back_from_their_columns():
    posts = [Post("a", 0, "x", "ann", "en", "u", TIME, TIME), Post(id="7", deleted=True), Post("b")]
    assert Posts.of(posts).items == posts
    assert Posts.of([]).items == []


@pytest.mark.parametrize("value", [float("nan"), 5, b"x", ["a"]])
def test_what_is_no_string_never_reaches_a_kernel(value):
    with pytest.raises(InputError, match=r"wrong type: item 1 "):
        Texts.of(["good", value, "bad"])
    for post in (Post(value), Row("a", brand=value)):
        with pytest.raises(InputError, match="wrong type"):
            Posts.of([post])
