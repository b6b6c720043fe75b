cmake_minimum_required(VERSION 3.21)
project(urnet_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

# This has to follow the last find_package() of a message package.
include(cmake/fix_wheel_includes.cmake)
fix_wheel_includes()

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
keep_venv_includes_private(${PROJECT_NAME}__rosidl_generator_py)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

option(URNET_PIP "setup.py runs this build, and pip installs the Python code itself" OFF)
if(URNET_PIP)
  foreach(program segment_node urnet)
    install(PROGRAMS cmake/run_pip_script DESTINATION lib/${PROJECT_NAME} RENAME ${program})
  endforeach()
else()
  include(cmake/install_python.cmake)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
