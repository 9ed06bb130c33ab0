cmake_minimum_required(VERSION 3.21)
project(labhand_ros)

option(LABHAND_INTERFACES_ONLY "Leave out the Python package and the launch files, as `labhand launch` does" OFF)

find_package(ament_cmake REQUIRED)
include(interfaces/generate.cmake)
generate_interfaces("${CMAKE_CURRENT_SOURCE_DIR}/interfaces" geometry_msgs sensor_msgs std_msgs trajectory_msgs)

if(NOT LABHAND_INTERFACES_ONLY)
  find_package(ament_cmake_python REQUIRED)
  ament_python_install_package(labhand PACKAGE_DIR src/labhand)
  install(DIRECTORY config urdf interfaces DESTINATION "${PYTHON_INSTALL_DIR}/labhand/share")
  install(DIRECTORY config urdf launch DESTINATION share/${PROJECT_NAME})

  # The nodes run on the environment that `./labhand install` sets up in this checkout, or else on the first python3.
  set(programs "${CMAKE_CURRENT_BINARY_DIR}/programs")
  file(WRITE "${programs}/python" "#!/bin/sh
python='${CMAKE_CURRENT_SOURCE_DIR}/.labhand/full-ros/bin/python'
[ -x \"$python\" ] || python=python3
exec \"$python\" -P \"$@\"
")
  set(scripts "${programs}/python")
  file(GLOB nodes src/labhand/nodes/programs/[a-z]*.py)
  foreach(file IN LISTS nodes)
    get_filename_component(node "${file}" NAME_WE)
    file(WRITE "${programs}/${node}" "#!/bin/sh\nexec \"$(dirname \"$0\")/python\" -m labhand.nodes ${node} \"$@\"\n")
    list(APPEND scripts "${programs}/${node}")
  endforeach()
  # With --symlink-install these very files are run.
  execute_process(COMMAND chmod +x ${scripts})
  install(PROGRAMS ${scripts} DESTINATION lib/${PROJECT_NAME})

  if(BUILD_TESTING)
    set(results "${AMENT_TEST_RESULTS_DIR}/${PROJECT_NAME}/pytest.xunit.xml")
    ament_add_test(pytest
      COMMAND "${programs}/python" -m pytest -p no:cacheprovider "--junit-xml=${results}"
        test/full_ros test/core/test_planner_contract.py
      RESULT_FILE "${results}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" TIMEOUT 3600)
  endif()
endif()

ament_package()
