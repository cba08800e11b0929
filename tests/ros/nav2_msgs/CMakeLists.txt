# Builds the interfaces in common/ and in the folder that RELEASE names.
cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)

foreach(package ament_cmake rosidl_default_generators builtin_interfaces geometry_msgs nav_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

foreach(folder ${PROJECT_SOURCE_DIR}/common ${PROJECT_SOURCE_DIR}/${RELEASE})
  file(GLOB_RECURSE files RELATIVE ${folder} ${folder}/*)
  list(TRANSFORM files PREPEND ${folder}:)
  list(APPEND interfaces ${files})
endforeach()

rosidl_generate_interfaces(nav2_msgs ${interfaces} DEPENDENCIES builtin_interfaces geometry_msgs nav_msgs std_msgs)
ament_package()
