"""The cluster files, against Ray's schema and a mock of AWS."""

from fnmatch import fnmatch
from pathlib import Path

import boto3
import pytest
import yaml
from moto import mock_aws

from crackfleet.pipelines.capacity import promised
from crackfleet.pipelines.cluster import scoring_pool
from crackfleet.settings import Cluster

INFRA = Path(__file__).parents[1] / "infra"


def prepared(text):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load(text))
    validate_config(config)
    return config


@pytest.fixture(scope="module")
def stack():
    with pytest.MonkeyPatch.context() as patch, mock_aws():
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        given = {
            "VpcId": boto3.client("ec2").describe_vpcs()["Vpcs"][0]["VpcId"],
            "OperatorCidr": "203.0.113.7/32",
            "ArchiveBucket": "photos",
            "ResultsBucket": "results",
        }
        formation = boto3.client("cloudformation")
        formation.create_stack(
            StackName="crackfleet",
            TemplateBody=(INFRA / "aws-access.yaml").read_text(),
            Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in given.items()],
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )
        yield formation.describe_stacks()["Stacks"][0]["Outputs"][0]["OutputValue"]


@pytest.mark.parametrize("name", ["aws.yaml", "on-premises.yaml"])
def test_a_file_fits_the_schema_and_keeps_the_dashboard_private(name):
    config = prepared((INFRA / name).read_text())
    assert config["auth_mode"] == "token"
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert "--disable-usage-stats" in config["head_start_ray_commands"][-1]
    assert config["head_setup_commands"] == config["worker_setup_commands"]


def test_the_aws_provider_takes_the_file_and_opens_nothing(stack, tmp_path, monkeypatch):
    from ray.autoscaler._private.aws.node_provider import AWSNodeProvider

    monkeypatch.setenv("HOME", str(tmp_path))
    ec2, text = boto3.client("ec2"), (INFRA / "aws.yaml").read_text()
    image = ec2.describe_images()["Images"][0]["ImageId"]
    config = prepared(text.replace("SECURITY_GROUP_ID", stack).replace("IMAGE_ID", image))
    config = AWSNodeProvider.bootstrap_config(config)
    provider = AWSNodeProvider(config["provider"], config["cluster_name"])
    for kind in config["available_node_types"].values():
        provider.create_node(kind["node_config"], {"ray-node-name": "test"}, 1)
    nodes = [n for some in ec2.describe_instances()["Reservations"] for n in some["Instances"]]
    assert [node.get("InstanceLifecycle") for node in nodes] == [None, "spot"]
    assert {group["GroupId"] for node in nodes for group in node["SecurityGroups"]} == {stack}
    rules = [
        r for g in ec2.describe_security_groups()["SecurityGroups"] for r in g["IpPermissions"]
    ]
    assert [own["CidrIp"] for rule in rules for own in rule["IpRanges"]] == ["203.0.113.7/32"]
    assert len(boto3.client("iam").list_roles()["Roles"]) == 2  # Ray made none of its own


@pytest.mark.parametrize(
    ("action", "key", "allowed"),
    [
        ("s3:GetObject", "photos/archive/1/a.jpg", True),
        ("s3:PutObject", "photos/archive/1/a.jpg", False),
        ("s3:DeleteObject", "photos/archive/1/a.jpg", False),
        ("s3:PutObject", "results/tables/runs/all.parquet", True),
        ("s3:PutObject", "results/models/fusion/bundle.json", True),
        ("s3:PutObject", "results/other", False),
        ("s3:GetObject", "another/archive/a.jpg", False),
    ],
)
def test_nodes_read_the_archive_and_write_only_tables_and_models(stack, action, key, allowed):
    iam = boto3.client("iam")
    (policy,) = iam.list_policies(Scope="Local")["Policies"]
    version = iam.get_policy_version(PolicyArn=policy["Arn"], VersionId="v1")["PolicyVersion"]
    assert allowed == any(
        action in statement["Action"] and fnmatch(f"arn:aws:s3:::{key}", resource)
        for statement in version["Document"]["Statement"]
        for resource in statement["Resource"]
    )


@pytest.mark.parametrize(
    ("nodes", "pool"), [(1, (6, 0.1666)), (3, (18, 0.1666)), (9, (24, 0.1666))]
)
def test_a_pool_is_sized_for_the_workers_that_will_scale_from_zero(nodes, pool):
    types = yaml.safe_load((INFRA / "aws.yaml").read_text())["available_node_types"]
    assert scoring_pool(Cluster(), promised(list(types.values()), nodes), 10**6) == pool
