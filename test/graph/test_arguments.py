"""Parameter files, and which domain a graph takes."""

import pytest

from labhand.errors import InputError
from labhand.nodes.launching.arguments import resolve_arguments
from labhand.nodes.launching.domains import graph_environment

PARAMETERS = """
/**:
  ros__parameters: {count: 3, seed: 5, use_sim_time: true, frequency: 30}
left:
  planning:
    ros__parameters: {planner: moveit}
/right/*:
  ros__parameters: {cell: ur5e_bin}
"""


def resolved(tmp_path, text, **given):
    (tmp_path / "parameters.yaml").write_text(text, "utf-8-sig")
    return resolve_arguments("bin_picking", {"params_file": str(tmp_path / "parameters.yaml"), **given})


def test_a_file_sets_what_is_not_given_for_the_nodes_that_it_names(tmp_path):
    assert resolved(tmp_path, PARAMETERS, seed="7") == {"count": 3, "seed": "7"}
    assert resolved(tmp_path, PARAMETERS, namespace="left")["planner"] == "moveit"
    assert resolved(tmp_path, PARAMETERS, namespace="/right")["cell"] == "ur5e_bin"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("count: 3", "has no ros__parameters"),
        ("task: {ros__parameters: {cuont: 3}}", "did you mean 'count'"),
        ("task: {ros__parameters: {count: 3}}\nsimulator: {ros__parameters: {count: 4}}", "count two values"),
        ("task: {ros__parameters: {use_sim_time: true, backend: real}}", "needs use_sim_time:=false"),
    ],
)
def test_a_file_that_cannot_be_meant_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        resolved(tmp_path, text)


def test_a_simulation_shares_the_default_domain_only_where_no_cell_is(tmp_path):
    def domain(backend, namespace):
        return graph_environment(backend, f"{tmp_path.parent.name}/{namespace}")["ROS_DOMAIN_ID"]

    assert [domain("sim", "first") == "0", domain("sim", "first") == "0"] == [True, False]
    assert [domain("real", "second") == "0", domain("sim", "second") == "0"] == [True, False]
