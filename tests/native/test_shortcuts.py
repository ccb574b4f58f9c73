"""Keywords and first bytes only spare a pattern work. They must never keep a text from it that it would match."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from twins import needs_kernels, thorough, without_kernels

from tfrace.mask import clues, column_clues
from tfrace.mask.columns import stretches_of
from tfrace.mask.shapes import SHAPES
from tfrace.read.tflog import entries, heads, reader, splitter, wanted
from tfrace.stretches import Stretches

PRINTABLE = st.characters(min_codepoint=32, max_codepoint=126)
SEARCHES = [
    (heads.HEAD, splitter._HEAD_WORDS),
    (splitter._BANNER_HEAD.pattern.decode(), splitter._BANNER_WORDS),
    (splitter._PARTING, splitter._PARTING_WORDS),
    (entries._TRACES, entries._TRACE_WORDS),
]


def with_clues(*rows):
    return column_clues.rows_with_clues(stretches_of(pa.array(rows))).tolist()


def matching(pattern):
    return st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True, alphabet=PRINTABLE)


@pytest.mark.parametrize("opening", [reader._OPENING, reader._PLUGIN_START])
@given(data=st.data())
def test_an_opening_has_its_first_bytes(opening, data):
    assert data.draw(matching(opening.pattern.pattern)).startswith(opening.starts)


@pytest.mark.parametrize("rule", wanted._CORE_RULES, ids=lambda rule: wanted._CORE_RULES[rule][0])
@given(data=st.data())
def test_a_line_of_cores_that_matches_has_one_of_its_words(rule, data):
    _, *words = wanted._CORE_RULES[rule]
    text = data.draw(matching(rule))
    assert wanted.WANTED_FROM_CORE.found_in(text).intersection(words)


@pytest.mark.parametrize(("pattern", "keywords"), SEARCHES)
@given(data=st.data())
def test_a_line_that_matches_has_a_keyword(pattern, keywords, data):
    text = data.draw(matching(pattern)).encode()
    assert keywords.may_be_in(text, np.array([0]), np.array([len(text)])).all()


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.keywords[0])
@settings(max_examples=20)
@given(data=st.data())
def test_the_clue_to_a_shape_has_its_keyword(shape, data):
    text = data.draw(matching(shape.clue)).lower()
    assert any(re.search(re.escape(keyword) + shape.following, text) for keyword in shape.keywords)


@needs_kernels
@thorough
@given(matching(column_clues.COLUMN_PATTERN) | matching(f"(?i:(?:{column_clues._NAMES})(?:{clues.VALUE_FOLLOWS}))"))
def test_keywords_find_every_row_that_re2_does(text):
    rows = "plain", f"a {text}", "", "plain"
    assert with_clues(*rows) == without_kernels(with_clues, *rows) == [1]


def test_a_clue_between_the_rows_is_none_of_theirs():
    data = b"password=abc plain password=abc token=abc password=abc"
    texts = Stretches(data, np.array([13, 32]), np.array([18, 41]))
    assert column_clues.rows_with_clues(texts).tolist() == [1]


@pytest.mark.parametrize("routine", column_clues._ROUTINE_GOINGS_ON)
@pytest.mark.parametrize("rest", ["", "x", "=x", '"', " = x", ":x@y"])
def test_what_every_request_says_is_no_clue_however_it_goes_on(routine, rest):
    assert without_kernels(with_clues, routine + rest) == []
