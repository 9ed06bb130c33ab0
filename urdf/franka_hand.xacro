<?xml version="1.0"?>
<!-- The Franka Hand. As on every gripper here, NAME_tcp approaches along z and opens along y, and each pad's frame
     is the centre of its gripping face. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <xacro:macro name="franka_hand" params="name prefix fingers">
    <xacro:fix parent="${name}_tool" child="${name}_hand"/>
    <link name="${name}_hand">
      <xacro:shell file="$(arg franka_meshes)/hand.dae"/>
      <xacro:mass kg="0.6544" centre="0 0.012 0.021" ixx="0.0019" iyy="0.0003" izz="0.0017"/>
      <xacro:block centre="0 -0.0035 -0.0045" size="0.0634 0.2012 0.0432"/>
      <xacro:block centre="0 0 0.0415" size="0.0478 0.2016 0.0492"/>
    </link>
    <xacro:frame parent="${name}_hand" name="${name}_tcp" xyz="0 0 ${0.1734 if fingers == 'long' else 0.1034}"/>
    <xacro:franka_finger name="${name}" side="left" yaw="0" joint="${prefix}finger_joint1"/>
    <xacro:franka_finger name="${name}" side="right" yaw="${pi}" joint="${prefix}finger_joint2"
                         mimic="${prefix}finger_joint1"/>
  </xacro:macro>

  <xacro:macro name="franka_finger" params="name side yaw joint mimic:='' fingers:=^">
    <joint name="${joint}" type="prismatic">
      <parent link="${name}_hand"/>
      <child link="${name}_${side}_finger"/>
      <origin xyz="0 0 0.0584" rpy="0 0 ${yaw}"/>
      <axis xyz="0 1 0"/>
      <limit lower="0" upper="0.04" velocity="0.05" effort="100"/>
      <xacro:if value="${mimic != ''}"><mimic joint="${mimic}"/></xacro:if>
    </joint>
    <xacro:if value="${fingers == 'long'}">
      <link name="${name}_${side}_finger">
        <xacro:mass kg="0.01" centre="0 0.015 0" ixx="0.000001" iyy="0.000001" izz="0.000001"/>
      </link>
      <xacro:long_finger name="${name}_${side}" parent="${name}_${side}_finger"/>
    </xacro:if>
    <xacro:unless value="${fingers == 'long'}">
      <link name="${name}_${side}_finger">
        <xacro:shell file="$(arg franka_meshes)/finger.dae"/>
        <xacro:mass kg="0.0291" centre="0 0.015 0.022" ixx="0.000009" iyy="0.000009" izz="0.000002"/>
        <xacro:block centre="0 0.0144 0.00975" size="0.0212 0.024 0.0195"/>
        <xacro:block centre="0 0.0187 0.02375" size="0.0212 0.0128 0.0085"/>
        <xacro:block centre="0 0.0142 0.0318" size="0.0196 0.0124 0.0078"/>
      </link>
      <xacro:fix parent="${name}_${side}_finger" child="${name}_${side}_pad" xyz="0 0 0.0448"/>
      <link name="${name}_${side}_pad">
        <xacro:block centre="0 0.008 0" size="0.0184 0.016 0.0184"/>
      </link>
    </xacro:unless>
  </xacro:macro>
</robot>
