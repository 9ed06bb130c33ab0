<?xml version="1.0"?>
<!-- A bellows cup of 12 mm on a stem, evacuated by a piston. The piston stalls when the cup seals and runs to its stop
     when it leaks, so it takes a gripper's commands and tells of a hold as fingers do. The bellows give way, and have
     no collision shape: NAME_tcp lies halfway through their travel. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <xacro:macro name="suction_cup" params="name prefix fingers">
    <xacro:fix parent="${name}_tool" child="${name}_hand"/>
    <link name="${name}_hand">
      <xacro:mass kg="0.4" centre="0 0 0.035" ixx="0.0006" iyy="0.0006" izz="0.0002"/>
      <xacro:slab centre="0 0 0.03" size="0.06 0.06 0.06" rgba="0.25 0.25 0.28 1"/>
      <xacro:slab centre="0 0 0.123" size="0.009 0.009 0.126" rgba="0.75 0.77 0.8 1"/>
    </link>
    <xacro:fix parent="${name}_hand" child="${name}_cup_pad" xyz="0 0 0.196"/>
    <link name="${name}_cup_pad">
      <xacro:slab centre="0 0 -0.005" size="0.011 0.011 0.01" rgba="0.1 0.4 0.8 1"/>
    </link>
    <xacro:frame parent="${name}_hand" name="${name}_tcp" xyz="0 0 0.2"/>
    <joint name="${prefix}piston_joint" type="prismatic">
      <parent link="${name}_hand"/>
      <child link="${name}_piston"/>
      <origin xyz="0 0 0.03" rpy="0 0 0"/>
      <axis xyz="0 1 0"/>
      <limit lower="0" upper="0.005" velocity="0.05" effort="100"/>
    </joint>
    <link name="${name}_piston">
      <xacro:mass kg="0.02" centre="0 0 0" ixx="0.000002" iyy="0.000002" izz="0.000002"/>
    </link>
  </xacro:macro>
</robot>
