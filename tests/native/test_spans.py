import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import needs_kernels, thorough, without_kernels

from tfrace import native
from tfrace.read.block import line_ends
from tfrace.read.tflog.columns import PADDING, Bytes, cut

pytestmark = needs_kernels
BYTES = st.text("ab\n\0é", max_size=60).map(str.encode)


@thorough
@given(BYTES)
def test_lines_are_found_and_cut_out_alike(data):
    ends = line_ends(data)
    assert ends.tolist() == without_kernels(line_ends, data).tolist()
    starts = np.append(0, ends + 1)[:-1]
    assert cut(data, starts, ends).to_pylist() == data.split(b"\n")[:-1]
    assert without_kernels(cut, data, starts, ends).to_pylist() == data.split(b"\n")[:-1]


@thorough
@given(BYTES, st.lists(st.text("ab\n", min_size=1, max_size=8).map(str.encode), max_size=16))
def test_words_are_told_alike(data, words):
    text, places = Bytes(data + PADDING), np.arange(len(data) + 1)
    assert text.which(places, tuple(words)).tolist() == without_kernels(text.which, places, tuple(words)).tolist()


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (3, 2), (0, 11), (2**62, 2**62 + 1)])
def test_a_span_outside_the_data_is_refused(start, end):
    with pytest.raises(IndexError):
        native.kernels.gather(bytes(10), np.array([start]), np.array([end]))


def test_a_word_is_not_looked_for_past_the_end():
    with pytest.raises(IndexError):
        native.kernels.which(bytes(10), np.array([3]), (b"a",))


@pytest.mark.parametrize("ends", [np.array([1, 2], np.int32), np.array([1, 2])])
def test_ends_must_fit_the_starts(ends):
    with pytest.raises(TypeError):
        native.kernels.gather(bytes(10), np.array([0]), ends)
