import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import damaged, needs_kernels, thorough, without_kernels

from tfrace import native
from tfrace.read import prefixes
from tfrace.read.block import line_ends
from tfrace.read.clean import count_lines
from tfrace.stretches import Stretches

pytestmark = needs_kernels
BYTES = st.text("ab\n\0é", max_size=60).map(str.encode)
LINES = [
    "2025-05-20T13:37:36.163-0600 [INFO]  message",
    "2025-05-20T13:37:36.163Z [INFO]  message",
    "2025-05-20T13:37:36.1234567Z 2025/05/20 13:37:36 [INFO] message",
    "13:37:36 message",
    "May 20 13:37:36 host message",
    "time=2025 message",
    "",
]


@thorough
@given(BYTES, st.dictionaries(st.integers(0, 8), BYTES))
def test_lines_are_found_and_cut_out_alike(data, others):
    ends = line_ends(data)
    assert ends.tolist() == without_kernels(line_ends, data).tolist()
    cut = Stretches(data, np.append(0, ends + 1)[:-1], ends).column
    instead = {row: other for row, other in others.items() if row < len(ends)}
    expected = [instead.get(row, line) for row, line in enumerate(data.split(b"\n")[:-1])]
    assert cut(instead).to_pylist() == without_kernels(cut, instead).to_pylist() == expected


@thorough
@given(st.binary(max_size=40), st.integers(0, 40))
def test_spans_are_decoded_alike_wherever_they_are_cut(data, at):
    at = min(at, len(data))
    text = Stretches(data, np.array([0, at]), np.array([at, len(data)]))
    expected = [data[:at].decode(errors="replace"), data[at:].decode(errors="replace")]
    assert text.strings() == without_kernels(text.strings) == expected


@thorough
@given(BYTES, st.integers(0, 300))
def test_lines_are_counted_alike(data, times):
    assert count_lines(data * times) == without_kernels(count_lines, data * times) == data.count(b"\n") * times


@thorough
@given(st.lists(damaged(LINES, [*"2-[: t=>\n"]), min_size=1, max_size=10))
def test_the_lines_that_may_have_a_prefix_are_the_same(lines):
    data = "".join(f"{line}\n" for line in lines).encode()
    assert prefixes._odd_lines(data).tolist() == without_kernels(prefixes._odd_lines, data).tolist()


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (3, 2), (0, 11), (2**62, 2**62 + 1)])
def test_a_span_outside_the_data_is_refused(start, end):
    with pytest.raises(IndexError):
        native.kernels.gather(bytes(10), np.array([start]), np.array([end]), [])


@pytest.mark.parametrize("ends", [np.array([1, 2], np.int32), np.array([1, 2])])
def test_ends_must_fit_the_starts(ends):
    with pytest.raises(TypeError):
        native.kernels.gather(bytes(10), np.array([0]), ends, [])
