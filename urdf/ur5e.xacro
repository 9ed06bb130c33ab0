<?xml version="1.0"?>
<!-- The Universal Robots UR5e, from UR's published kinematics and limits, with the frame names of its ROS driver.
     UR publishes no acceleration or jerk limit: 10 rad/s² stays below the 800°/s² that it recommends as the most. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <xacro:macro name="ur5e" params="name prefix xyz rpy">
    <xacro:fix parent="world" child="${prefix}base_link" xyz="${xyz}" rpy="${rpy}"/>
    <link name="${prefix}base_link">
      <xacro:shell file="$(arg ur5e_meshes)/base.obj"/>
      <xacro:mass kg="4" centre="0 0 0.05" ixx="0.0044" iyy="0.0044" izz="0.0072"/>
      <xacro:ball centre="0 0 0.038" radius="0.086"/>
    </link>
    <link name="${prefix}shoulder_link">
      <xacro:shell file="$(arg ur5e_meshes)/shoulder.obj" rpy="0 0 ${pi}"/>
      <xacro:mass kg="3.761" centre="0 0 0" ixx="0.0103" iyy="0.0103" izz="0.0067"/>
      <xacro:capsule a="0 0.014 0.005" b="0 0 -0.038" radius="0.065"/>
      <xacro:capsule a="0 -0.051 0" b="0 -0.006 0.031" radius="0.064"/>
    </link>
    <link name="${prefix}upper_arm_link">
      <xacro:shell file="$(arg ur5e_meshes)/upperarm.obj" xyz="0 0 0.138" rpy="${pi/2} 0 ${-pi/2}"/>
      <xacro:mass kg="8.058" centre="-0.2125 0 0.138" ixx="0.0151" iyy="0.134" izz="0.134"/>
      <xacro:capsule a="-0.039 0 0.138" b="0.001 0 0.135" radius="0.085"/>
      <xacro:capsule a="-0.425 0 0.126" b="-0.394 0.002 0.139" radius="0.09"/>
      <xacro:capsule a="-0.31 0 0.138" b="-0.118 0 0.138" radius="0.044"/>
    </link>
    <link name="${prefix}forearm_link">
      <xacro:shell file="$(arg ur5e_meshes)/forearm.obj" xyz="0 0 0.007" rpy="${pi/2} 0 ${-pi/2}"/>
      <xacro:mass kg="2.846" centre="-0.2422 0 0.027" ixx="0.0041" iyy="0.0312" izz="0.0312"/>
      <xacro:capsule a="-0.05 0 0.009" b="0.001 0 0.047" radius="0.06"/>
      <xacro:capsule a="-0.391 0 0.008" b="-0.334 0 0.007" radius="0.066"/>
      <xacro:capsule a="-0.274 0 0.007" b="-0.103 0 0.006" radius="0.04"/>
    </link>
    <link name="${prefix}wrist_1_link">
      <xacro:shell file="$(arg ur5e_meshes)/wrist1.obj" xyz="0 0 -0.127" rpy="${pi/2} 0 0"/>
      <xacro:mass kg="1.37" centre="0 0 0" ixx="0.0026" iyy="0.0026" izz="0.0022"/>
      <xacro:capsule a="0 -0.026 -0.001" b="-0.003 -0.014 0.007" radius="0.048"/>
      <xacro:capsule a="0 0.028 -0.003" b="0 0 -0.054" radius="0.044"/>
    </link>
    <link name="${prefix}wrist_2_link">
      <xacro:shell file="$(arg ur5e_meshes)/wrist2.obj" xyz="0 0 -0.0997"/>
      <xacro:mass kg="1.3" centre="0 0 0" ixx="0.0026" iyy="0.0026" izz="0.0022"/>
      <xacro:capsule a="-0.007 0.014 -0.022" b="0 0.028 0" radius="0.047"/>
      <xacro:capsule a="0 -0.021 -0.002" b="0.004 -0.01 -0.021" radius="0.048"/>
    </link>
    <link name="${prefix}wrist_3_link">
      <xacro:shell file="$(arg ur5e_meshes)/wrist3.obj" xyz="0 0 -0.0989" rpy="${pi/2} 0 0"/>
      <xacro:mass kg="0.365" centre="0 0 -0.023" ixx="0.0002" iyy="0.0002" izz="0.0003"/>
      <xacro:capsule a="0 0.001 -0.027" b="0 -0.002 -0.027" radius="0.043"/>
    </link>

    <!-- The controller's own frame is turned half a circle from base_link. -->
    <xacro:frame parent="${prefix}base_link" name="${prefix}base" rpy="0 0 ${pi}"/>
    <xacro:arm_joint name="${prefix}shoulder_pan_joint" parent="${prefix}base_link" child="${prefix}shoulder_link"
                     xyz="0 0 0.1625" rpy="0 0 ${pi}" limits="${[-2*pi, 2*pi, pi, 10, 1000, 150]}"/>
    <xacro:arm_joint name="${prefix}shoulder_lift_joint" parent="${prefix}shoulder_link" child="${prefix}upper_arm_link"
                     xyz="0 0 0" rpy="${pi/2} 0 0" limits="${[-2*pi, 2*pi, pi, 10, 1000, 150]}"/>
    <xacro:arm_joint name="${prefix}elbow_joint" parent="${prefix}upper_arm_link" child="${prefix}forearm_link"
                     xyz="-0.425 0 0" rpy="0 0 0" limits="${[-pi, pi, pi, 10, 1000, 150]}"/>
    <xacro:arm_joint name="${prefix}wrist_1_joint" parent="${prefix}forearm_link" child="${prefix}wrist_1_link"
                     xyz="-0.3922 0 0.1333" rpy="0 0 0" limits="${[-2*pi, 2*pi, pi, 10, 1000, 28]}"/>
    <xacro:arm_joint name="${prefix}wrist_2_joint" parent="${prefix}wrist_1_link" child="${prefix}wrist_2_link"
                     xyz="0 -0.0997 0" rpy="${pi/2} 0 0" limits="${[-2*pi, 2*pi, pi, 10, 1000, 28]}"/>
    <xacro:arm_joint name="${prefix}wrist_3_joint" parent="${prefix}wrist_2_link" child="${prefix}wrist_3_link"
                     xyz="0 0.0996 0" rpy="${-pi/2} 0 0" limits="${[-2*pi, 2*pi, pi, 10, 1000, 28]}"/>
    <xacro:frame parent="${prefix}wrist_3_link" name="${prefix}tool0"/>
    <xacro:frame parent="${prefix}tool0" name="${name}_tool" rpy="0 0 ${-pi/2}"/>
  </xacro:macro>
</robot>
