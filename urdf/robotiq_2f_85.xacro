<?xml version="1.0"?>
<!-- The Robotiq 2F-85 on its coupling, in parallel grip. The pads advance 13 mm as they close; NAME_tcp lies between
     them when they meet. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <xacro:macro name="robotiq_2f_85" params="name prefix fingers">
    <xacro:fix parent="${name}_tool" child="${name}_hand" xyz="0 0 0.011"/>
    <link name="${name}_hand">
      <xacro:shell file="$(arg robotiq_meshes)/robotiq_gripper_coupling.stl" xyz="0 0 -0.007" scale="0.001"
                   rgba="0.15 0.15 0.15 1"/>
      <xacro:shell file="$(arg robotiq_meshes)/robotiq_arg2f_85_base_link.obj" rgba="0.15 0.15 0.15 1"/>
      <xacro:mass kg="0.76" centre="0 0 0.035" ixx="0.0008" iyy="0.0007" izz="0.0006"/>
      <xacro:block centre="0 0 0.028" size="0.0752 0.085 0.0842"/>
      <xacro:block centre="0 0 0.08" size="0.039 0.0692 0.0202"/>
    </link>
    <xacro:frame parent="${name}_hand" name="${name}_tcp" xyz="0 0 ${0.2278 if fingers == 'long' else 0.1442}"/>
    <xacro:robotiq_finger name="${name}" side="left" yaw="0" driver="${prefix}finger_joint"/>
    <xacro:robotiq_finger name="${name}" side="right" yaw="${pi}" driver="${prefix}finger_joint"/>
  </xacro:macro>

  <xacro:macro name="robotiq_hinge" params="joint parent child xyz yaw:=0 axis:='1 0 0' driver:=^">
    <joint name="${joint}" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="0 0 ${yaw}"/>
      <axis xyz="${axis}"/>
      <limit lower="0" upper="0.8044" velocity="2" effort="20"/>
      <xacro:unless value="${joint == driver}"><mimic joint="${driver}"/></xacro:unless>
    </joint>
  </xacro:macro>

  <xacro:macro name="robotiq_finger" params="name side yaw driver fingers:=^">
    <xacro:property name="id" value="${name}_${side}"/>
    <xacro:property name="mesh" value="$(arg robotiq_meshes)/robotiq_arg2f_85"/>

    <xacro:robotiq_hinge joint="${driver if side == 'left' else id + '_knuckle_joint'}" parent="${name}_hand"
                         child="${id}_knuckle" xyz="0 ${0.0306 * cos(yaw)} 0.0549" yaw="${yaw}"/>
    <link name="${id}_knuckle">
      <xacro:shell file="${mesh}_outer_knuckle.obj" scale="0.001" rgba="0.75 0.77 0.8 1"/>
      <xacro:shell file="${mesh}_outer_finger.obj" xyz="0 0.0315 -0.0041" scale="0.001" rgba="0.15 0.15 0.15 1"/>
      <xacro:mass kg="0.031" centre="0 0.03 0.012" ixx="0.000015" iyy="0.00001" izz="0.000008"/>
      <xacro:block centre="0 0.0157 0.0014" size="0.0242 0.0466 0.0232"/>
      <xacro:block centre="0 0.0346 0.0195" size="0.0272 0.0184 0.0594"/>
    </link>

    <xacro:robotiq_hinge joint="${id}_link_joint" parent="${name}_hand" child="${id}_link"
                         xyz="0 ${0.0127 * cos(yaw)} 0.0614" yaw="${yaw}"/>
    <link name="${id}_link">
      <xacro:shell file="${mesh}_inner_knuckle.obj" scale="0.001" rgba="0.15 0.15 0.15 1"/>
      <xacro:mass kg="0.027" centre="0 0.019 0.022" ixx="0.00001" iyy="0.00001" izz="0.000008"/>
      <xacro:block centre="0 0.01855 0.0217" size="0.0392 0.0126 0.0696" rpy="-0.707 0 0"/>
    </link>

    <xacro:robotiq_hinge joint="${id}_finger_joint" parent="${id}_knuckle" child="${id}_finger"
                         xyz="0 0.0376 0.043" axis="-1 0 0"/>
    <link name="${id}_finger">
      <xacro:shell file="${mesh}_inner_finger.obj" scale="0.001" rgba="0.15 0.15 0.15 1"/>
      <xacro:mass kg="0.02" centre="0 -0.016 0.02" ixx="0.000006" iyy="0.000005" izz="0.000002"/>
      <xacro:block centre="0 -0.009 0.0038" size="0.0152 0.0302 0.0198"/>
    </link>
    <xacro:if value="${fingers == 'long'}">
      <xacro:long_finger name="${id}" parent="${id}_finger" xyz="0 -0.0257 0.001"/>
    </xacro:if>
    <xacro:unless value="${fingers == 'long'}">
      <xacro:fix parent="${id}_finger" child="${id}_pad" xyz="0 -0.0257 0.0324"/>
      <link name="${id}_pad">
        <xacro:paint centre="0 0.0034 0" size="0.022 0.0068 0.0375" rgba="0.85 0.85 0.85 1"/>
        <xacro:block centre="0 0.0072 0" size="0.022 0.0144 0.0375"/>
      </link>
    </xacro:unless>
  </xacro:macro>
</robot>
