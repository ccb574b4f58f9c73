import pytest
from hypothesis import given
from twins import damaged, needs_kernels, thorough, without_kernels

from tfrace.aws import wire
from tfrace.aws.cut import is_cut
from tfrace.aws.models import model
from tfrace.aws.wire.xml_plan import decode_plain

pytestmark = needs_kernels
REPLIES = [
    """<DescribeDBClustersResponse xmlns="http://rds.amazonaws.com/doc/2014-10-31/">
 <DescribeDBClustersResult><DBClusters><DBCluster>
  <Status>a &amp; &quot;b&#39;</Status><Port>5432</Port><MultiAZ>true</MultiAZ><Engine/><Capacity></Capacity>
  <New><Port>1</Port></New><PendingModifiedValues /><ClusterCreateTime>2024-03-05T12:00:00Z</ClusterCreateTime>
  <AvailabilityZones><AvailabilityZone>a</AvailabilityZone><AvailabilityZone/></AvailabilityZones>
 </DBCluster><DBCluster/></DBClusters></DescribeDBClustersResult>
 <ResponseMetadata><RequestId>1</RequestId></ResponseMetadata>
</DescribeDBClustersResponse>""",
    '<?xml version="1.0" encoding="UTF-8"?>\n<R><marker>m</marker><DBClusters><a><port>x</port></a></DBClusters></R>',
    "<R/>",
]
FRAGMENTS = [
    *'<>/&; \n\r\t\0\x7f*:]"é',
    *(
        "<Port>2</Port>",
        "<Marker/>",
        "<a>",
        "</a>",
        "<XResult/>",
        "<!-- -->",
        "]]>",
        "&lt;",
        "&#65;",
        ' a="b"',
        "<a>" * 70,
    ),
]


def decoded(text):
    document = wire.decode_reply("rds", "DescribeDBClusters", text)
    return repr(document), is_cut(document)


@pytest.mark.parametrize("text", REPLIES)
def test_the_kernel_takes_plain_replies(text):
    assert decode_plain(model("rds"), "DBClusterMessage", text) is not None


@thorough
@given(damaged(REPLIES, FRAGMENTS))
def test_a_reply_is_decoded_alike(text):
    assert decoded(text) == without_kernels(decoded, text)


@pytest.mark.parametrize("root", ["Error", "html"])
def test_an_error_is_no_document(root):
    assert wire.decode_reply("rds", "DescribeDBClusters", f"<{root}><Marker>m</Marker></{root}>") is None


def test_nesting_without_end_is_declined():
    assert decode_plain(model("rds"), "DBClusterMessage", "<a>" * 100_000 + "</a>" * 100_000) is None
