cmake_minimum_required(VERSION 3.21)
project(labhand_ros)

option(LABHAND_INTERFACES_ONLY "Leave out the Python package and the launch files, as `labhand launch` does" OFF)

find_package(ament_cmake REQUIRED)
include(interfaces/generate.cmake)
generate_interfaces("${CMAKE_CURRENT_SOURCE_DIR}/interfaces" geometry_msgs sensor_msgs trajectory_msgs)

if(NOT LABHAND_INTERFACES_ONLY)
  find_package(ament_cmake_python REQUIRED)
  ament_python_install_package(labhand PACKAGE_DIR src/labhand)
  install(DIRECTORY config urdf interfaces DESTINATION "${PYTHON_INSTALL_DIR}/labhand/share")
  install(DIRECTORY config urdf launch DESTINATION share/${PROJECT_NAME})
  file(GLOB nodes RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/src/labhand/nodes/programs" src/labhand/nodes/programs/[a-z]*.py)
  foreach(file IN LISTS nodes)
    get_filename_component(node ${file} NAME_WE)
    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/programs/${node}"
         "#!/usr/bin/env python3\nfrom labhand.nodes.host import main\n\nmain(\"${node}\")\n")
    install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/programs/${node}" DESTINATION lib/${PROJECT_NAME})
  endforeach()
endif()

ament_package()
