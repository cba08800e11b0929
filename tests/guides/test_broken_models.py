"""The shipped model, with other outputs put in place of its own."""

import json
import math

import numpy as np
import onnx
import pytest
from scenes import WALL_GOAL, WALL_START, make_robot, solve, wall_map

from mptplan import InputError, Planner, Robot
from mptplan.guides.model import SHIPPED_MODEL
from mptplan.guides.model_file import MODEL_VERSION
from mptplan.guides.transformer import chances_of


def constant_model(path, value, version=MODEL_VERSION):
    model = onnx.load(SHIPPED_MODEL)
    (record,) = model.metadata_props
    record.value = json.dumps(json.loads(record.value) | {"version": version})
    graph, renamed = model.graph, {name: f"own_{name}" for name in ("probability", "heading")}
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for name, number in (("naught", 0), ("level", value)):
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(number, np.float32), name))
    for name, own in renamed.items():
        graph.node.append(onnx.helper.make_node("Mul", [own, "naught"], [f"blank_{name}"]))
        graph.node.append(onnx.helper.make_node("Add", [f"blank_{name}", "level"], [name]))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("value", [0, 1, -1, math.nan, math.inf])
@pytest.mark.parametrize("motion", ["holonomic", "dubins"])
@pytest.mark.parametrize("algorithm", ["auto", "rrtstar"])
def test_a_constant_output_changes_only_the_speed(tmp_path, value, motion, algorithm):
    robot, model = make_robot(motion, radius=0.2), constant_model(tmp_path / "guide.onnx", value)
    guided = solve(Planner(wall_map(), robot, "mpt", algorithm, model=model), WALL_START, WALL_GOAL)
    assert guided.guide == "mpt"
    assert guided.length < 1.05 * solve(Planner(wall_map(), robot), WALL_START, WALL_GOAL).length


def proposed_by_constant_model(path, value, version):
    planner = Planner(
        wall_map(), Robot(radius=0.2), model=constant_model(path / "guide.onnx", value, version)
    )
    return planner.propose(WALL_START, WALL_GOAL).probability.max()


@pytest.mark.parametrize(("value", "proposed"), [(0.75, 24 / 25), (0.25, 10 / 11), (0, 0), (1, 1)])
def test_a_model_of_version_1_still_has_its_odds_multiplied_by_8_or_30(tmp_path, value, proposed):
    assert proposed_by_constant_model(tmp_path, value, 1) == pytest.approx(proposed)


def test_an_unlikely_route_is_raised_into_the_region_and_its_chance_can_be_read_back(tmp_path):
    proposed = proposed_by_constant_model(tmp_path, 0.25, 2)
    assert 0.5 < proposed < 0.505
    assert chances_of(proposed) == pytest.approx(0.25, abs=0.03)


def test_a_model_that_takes_only_one_size_gets_a_message(tmp_path):
    model = onnx.load(SHIPPED_MODEL)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 8
    onnx.save(model, tmp_path / "guide.onnx")
    with pytest.raises(InputError, match="inputs and outputs"):
        Planner(wall_map(), Robot(radius=0.2), model=tmp_path / "guide.onnx").plan(WALL_START, WALL_GOAL)
