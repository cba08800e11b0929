"""A Nav2 planner server. Only `node`, `tf` and `writing` import ROS."""
