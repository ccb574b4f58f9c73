import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import needs_kernels, thorough, without_kernels

from tfrace import native
from tfrace.keywords import Keywords
from tfrace.mask.columns import stretches_of
from tfrace.mask.search import Finder, key_of
from tfrace.read.tflog.columns import holding

pytestmark = needs_kernels


@st.composite
def words_and_text(draw):
    """Few letters make words overlap and share their starts. `_` and DEL differ only in the bit that case does."""
    shortest = draw(st.integers(3, 12))
    words = draw(st.lists(st.text("ab_", min_size=shortest, max_size=shortest + 8), min_size=1, max_size=8))
    pieces = st.sampled_from(words) | st.sampled_from(words).map(str.upper) | st.text("abB_\x7f", max_size=5)
    return words, "".join(draw(st.lists(pieces | st.just("-" * 70), max_size=12)))


@thorough
@given(words_and_text())
def test_keywords_are_found_wherever_they_stand(case):
    words, text = case
    keywords, lowered = Keywords(*words), text.lower()
    assert keywords.found_in(text) == without_kernels(keywords.found_in, text) == {w for w in words if w in lowered}
    longest = {at: word for word in sorted(words, key=len) for at in range(len(text)) if lowered.startswith(word, at)}
    found = [(int(end) - len(word), word) for word, ends in keywords.ends_in(text.encode()) for end in ends]
    assert sorted(found) == sorted(longest.items())


@thorough
@given(words_and_text(), st.integers(1, 40))
def test_a_span_holds_only_the_words_that_lie_wholly_in_it(case, width):
    words, text = case
    starts = np.arange(len(text))
    holding = Keywords(*words).may_be_in(text.encode(), starts, np.minimum(starts + width, len(text)))
    assert holding.tolist() == [any(word in text[at : at + width].lower() for word in words) for at in starts]


@thorough
@given(words_and_text())
def test_the_rows_that_hold_a_word_are_found_alike(case):
    words, rows = [*case[0], "[a.b"], [*case[1].split("-"), "[A.b", "[a_b"]
    texts, keywords = stretches_of(pa.array(rows, pa.binary())), Keywords(*words)
    expected = [any(word in row.lower() for word in words) for row in rows]
    assert holding(texts, keywords).tolist() == without_kernels(holding, texts, keywords).tolist() == expected


@thorough
@given(words_and_text())
def test_the_keys_of_secrets_are_found_alike(case):
    keys, data = [key_of(word.encode()) for word in case[0]], case[1].encode()
    expected = sorted({(at, key) for key in keys for at in range(len(data)) if data.startswith(key, at)})
    assert Finder(keys).find(data) == without_kernels(lambda: Finder(keys).find(data)) == expected


def test_thousands_of_keys_with_one_start_are_told_apart():
    keys = [b"password-%07d" % number for number in range(5000)]
    data = b" password ".join(keys[::7])
    expected = [(26 * at, key) for at, key in enumerate(keys[::7])]
    assert Finder(keys).find(data) == without_kernels(lambda: Finder(keys).find(data)) == expected


@pytest.mark.parametrize("words", [(b"ab",), (b"bbb", b"aaa"), (b"aaa", b"aaa"), ("aaa",)])
def test_words_that_the_search_cannot_take_are_refused(words):
    with pytest.raises(ValueError, match="sorted, distinct"):
        native.kernels.literals(words, False)
