# Parameters for `mptplan ros`. docs/ros.md lists them all.
/**/mptplan:
  ros__parameters:
    # The shape comes from the global costmap. For a car, choose dubins or reeds-shepp and a turning_radius.
    motion: differential
    robot_base_frame: base_link

    # The transformer proposes a region, which RViz can show. `auto` is quicker, and proposes none.
    guide: mpt
    max_time: 2.0

    # Metres of room to keep beside the robot where there is any.
    clearance: 0.5
    # Turn this on to reach goals in unexplored space while mapping.
    allow_unknown: false
    # Metres from a blocked goal at which the path may end.
    tolerance: 0.25
