from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import needs_kernels, thorough

from tfrace.arrays import TIME, array

pytestmark = needs_kernels
WHOLE = st.integers(-(2**63), 2**63 - 1)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pa.string(), st.text(max_size=9)),
        (pa.int64(), WHOLE),
        (pa.float64(), st.floats(allow_nan=False) | st.just(3)),
        (TIME, WHOLE | st.just(datetime(2026, 1, 5, tzinfo=UTC))),
    ],
    ids=["text", "whole", "real", "time"],
)
@thorough
@given(data=st.data())
def test_values_are_packed_as_arrow_packs_them(kind, value, data):
    values = data.draw(st.lists(value | st.none(), max_size=20))
    packed = array(values, kind)
    packed.validate(full=kind != TIME)
    assert packed.equals(pa.array(values, kind))


@pytest.mark.parametrize(
    ("value", "kind", "error"), [(2**63, pa.int64(), OverflowError), ("\ud800", pa.string(), UnicodeEncodeError)]
)
def test_what_a_column_cannot_hold_is_still_an_error(value, kind, error):
    with pytest.raises(error):
        array([None, value], kind)
