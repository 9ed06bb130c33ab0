<?xml version="1.0"?>
<package format="3">
  <name>tf2_ros</name>
  <version>0.0.0</version>
  <description>The part of tf2_ros that labhand uses, for ROS from PyPI</description>
  <maintainer email="maintainers@labhand.invalid">labhand maintainers</maintainer>
  <license>Apache-2.0</license>
  <export><build_type>ament_cmake</build_type></export>
</package>
