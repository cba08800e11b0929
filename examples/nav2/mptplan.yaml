# Parameters for `mptplan ros`, at their defaults. docs/ros.md lists them all.
/**/mptplan:
  ros__parameters:
    # The shape comes from the global costmap. For a car, choose dubins or reeds-shepp and add a
    # turning_radius. For a mecanum base, choose holonomic.
    motion: differential

    # With `mpt`, the transformer proposes a region to search, which RViz can show. `auto` is quicker.
    guide: auto
    max_time: 2.0

    # Metres of room to keep beside the robot where there is any. A negative value suits it to the robot.
    clearance: -1.0
    # Turn this off to keep the robot out of unexplored space.
    allow_unknown: true
    # Metres from a goal at which the path may end, if the goal itself cannot be reached.
    tolerance: 0.25
