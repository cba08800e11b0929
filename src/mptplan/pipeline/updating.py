"""Moving a method to another map, with all that has been learned of the parts that are the same."""

from mptplan.maps import Map
from mptplan.pipeline.leg import Method
from mptplan.pipeline.margin import PADDED_METHODS, with_margin
from mptplan.planners.visibility.index import inherit_index
from mptplan.scene.preparation import update
from mptplan.scene.scene import Scene


def updated(method: Method, world: Map) -> Method:
    scene = _updated_scene(method.scene, world, 0.0)
    if margin := scene.costs.margin:
        padded = _updated_scene(with_margin(method).scene, world, margin / world.resolution)
        PADDED_METHODS[scene] = method.remake(padded)
    return method.remake(scene)


def _updated_scene(earlier: Scene, world: Map, padding: float) -> Scene:
    scene, changes = update(earlier, world, padding)
    inherit_index(scene, earlier, changes)
    return scene
