"""For tests that hold a C kernel to its twin in Python."""

import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tfrace import native

needs_kernels = pytest.mark.skipif(not native.ENABLED, reason="the C kernels are not built")
thorough = settings(
    max_examples=int(os.environ.get("TFRACE_EXAMPLES", "300")), deadline=None, suppress_health_check=list(HealthCheck)
)


def without_kernels(work, *arguments):
    with mock.patch.object(native, "ENABLED", False):
        return work(*arguments)


@st.composite
def damaged(draw, samples, fragments):
    """One of the samples, with up to three stretches replaced by fragments."""
    text, random = draw(st.sampled_from(samples)), draw(st.randoms(use_true_random=True))
    for _ in range(random.randrange(4)):
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(["", *fragments]) + text[at + random.choice([0, 0, 1, 1, 2, 9, 1000]) :]
    return text
