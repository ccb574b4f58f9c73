from dataclasses import asdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from twins import damaged, needs_kernels, thorough, without_kernels

from tfrace.read.block import line_ends
from tfrace.read.tflog.columns import PADDING, Bytes
from tfrace.read.tflog.heads import Loggers
from tfrace.read.tflog.text_heads import find_heads

pytestmark = needs_kernels
LINES = [
    "2020/02/29 15:03:50 [DEBUG] message",
    "2000/12/31 23:59:59.123456 [ERR] message",
    "2015/06/09 14:14:04 terraform-provider-aws: 2015/06/09 14:14:04 [DEBUG] message",
    "2017/09/05 13:52:38 [DEBUG] plugin: terraform: aws-provider (internal) 2017/09/05 13:52:38 [WARN] message",
    "2025-05-20T13:37:36.163-0600 [INFO]  provider.terraform-provider-aws_v5.16.1_x5: [WARNING] message",
    "2024-03-01T00:00:00.001+05:30 [TRACE] backend-s3.aws-base: message",
    "2099-01-31T10:00:00.999Z [ERROR] plugin.terraform-provider-aws: 2099/01/31 10:00:00.123456 [INFO]",
    "2024-03-05T12:00:00.000Z [WARN]  sdk.proto:",
    "  | <RequestId>",
    '2024-03-05T12:00:00.000Z [DEBUG] provider.terraform-provider-aws: a timestamp="2024-03-05T12:00:00.000+0100"',
    "---: timestamp=2024-03-05T12:00:00.000-0800",
    "timestamp=2024-03-05T12:00:00.000Z",
]
FRAGMENTS = [*"0129-+/:.TZ [\né", "[INFO]", "provider: ", "aws:", "2020/02/29 15:03:50 ", "x" * 70]


def heads_of(data):
    ends, loggers = line_ends(data), Loggers()
    found = asdict(find_heads(Bytes(data + PADDING), np.append(0, ends[:-1] + 1), ends, loggers))
    return found | {"logger": [loggers.names[code] for code in found["logger"]]}


@thorough
@given(st.lists(damaged(LINES, FRAGMENTS), min_size=1, max_size=30))
def test_heads_are_read_alike(lines):
    data = "".join(f"{line}\n" for line in lines).encode()
    np.testing.assert_equal(heads_of(data), without_kernels(heads_of, data))
