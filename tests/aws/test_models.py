import orjson
import pytest

from tfrace.aws.models import model_text, parse_model, services


@pytest.mark.parametrize("service", ["ec2", "iam", "rds", "s3", "sts", *list(services())[::25]])
def test_shapes_that_are_parsed_on_demand_are_those_of_the_whole_file(service):
    text = model_text(service)
    whole, api = orjson.loads(text), parse_model(service, text)
    assert (api.metadata, api.operations) == (whole["metadata"], whole["operations"])
    assert {name: api.shapes.get(name) for name in api.shapes} == whole["shapes"]
    assert "NoSuchShape" not in api.shapes


@pytest.mark.parametrize("option", [0, orjson.OPT_INDENT_2, orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS])
def test_a_model_that_was_laid_out_anew_is_read_too(option):
    whole = orjson.loads(model_text("sts"))
    api = parse_model("sts", orjson.dumps(whole, option=option))
    assert api.shapes[api.input("AssumeRole")] == whole["shapes"]["AssumeRoleRequest"]
