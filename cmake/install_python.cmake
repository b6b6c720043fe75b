# Installs the Python half of the package for colcon.

# The message generator has already called ament_python_install_package() for this name, and a
# second call fails. Copy into the same folder; our __init__.py replaces the generator's empty one.
install(DIRECTORY ${PROJECT_NAME}/
  DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
  PATTERN "__pycache__" EXCLUDE)
# Where resources.py looks.
install(DIRECTORY config models msg recipes
  DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/share")

# colcon from apt runs on the system's Python, which lacks the packages of a venv.
if(URNET_PYTHON)
  # Given with -DURNET_PYTHON=...
elseif(DEFINED ENV{VIRTUAL_ENV})
  set(URNET_PYTHON "$ENV{VIRTUAL_ENV}/bin/python")
elseif(EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  set(URNET_PYTHON "${PROJECT_SOURCE_DIR}/.venv/bin/python")
else()
  set(URNET_PYTHON "${Python3_EXECUTABLE}")
endif()
message(STATUS "segment_node and urnet will run on ${URNET_PYTHON}")

function(install_program name module)
  set(program "${PROJECT_BINARY_DIR}/programs/${name}")
  configure_file(cmake/run_module.in "${program}" @ONLY)
  foreach(folder bin lib/${PROJECT_NAME})
    install(PROGRAMS "${program}" DESTINATION ${folder})
  endforeach()
endfunction()

install_program(segment_node urnet_ros.ros.node.__main__)
install_program(urnet urnet_ros.cli.main)
