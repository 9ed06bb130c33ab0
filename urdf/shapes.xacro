<?xml version="1.0"?>
<!-- Pieces that the arms, grippers and fixtures are made of. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <!-- URDF has no capsule, so one is a cylinder from a to b with a sphere on each end. -->
  <xacro:macro name="capsule" params="a b radius">
    <xacro:property name="p" value="${[python.float(v) for v in a.split()]}"/>
    <xacro:property name="d" value="${[python.float(v) - u for u, v in python.zip(p, b.split())]}"/>
    <collision>
      <origin xyz="${p[0] + d[0]/2} ${p[1] + d[1]/2} ${p[2] + d[2]/2}"
              rpy="0 ${atan2(hypot(d[0], d[1]), d[2])} ${atan2(d[1], d[0])}"/>
      <geometry><cylinder radius="${radius}" length="${hypot(*d)}"/></geometry>
    </collision>
    <xacro:ball centre="${a}" radius="${radius}"/>
    <xacro:ball centre="${b}" radius="${radius}"/>
  </xacro:macro>

  <xacro:macro name="ball" params="centre radius">
    <collision>
      <origin xyz="${centre}"/>
      <geometry><sphere radius="${radius}"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="block" params="centre size rpy:='0 0 0'">
    <collision>
      <origin xyz="${centre}" rpy="${rpy}"/>
      <geometry><box size="${size}"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="paint" params="centre size rgba">
    <visual>
      <origin xyz="${centre}"/>
      <geometry><box size="${size}"/></geometry>
      <material name="rgba ${rgba}"><color rgba="${rgba}"/></material>
    </visual>
  </xacro:macro>

  <xacro:macro name="slab" params="centre size rgba">
    <xacro:paint centre="${centre}" size="${size}" rgba="${rgba}"/>
    <xacro:block centre="${centre}" size="${size}"/>
  </xacro:macro>

  <xacro:macro name="shell" params="file xyz:='0 0 0' rpy:='0 0 0' scale:=1 rgba:=''">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><mesh filename="${file}" scale="${scale} ${scale} ${scale}"/></geometry>
      <xacro:if value="${rgba != ''}">
        <material name="rgba ${rgba}"><color rgba="${rgba}"/></material>
      </xacro:if>
    </visual>
  </xacro:macro>

  <xacro:macro name="mass" params="kg centre ixx iyy izz">
    <inertial>
      <origin xyz="${centre}"/>
      <mass value="${kg}"/>
      <inertia ixx="${ixx}" iyy="${iyy}" izz="${izz}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="fix" params="parent child xyz:='0 0 0' rpy:='0 0 0'">
    <joint name="${child}_mount" type="fixed">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="frame" params="parent name xyz:='0 0 0' rpy:='0 0 0'">
    <link name="${name}"/>
    <xacro:fix parent="${parent}" child="${name}" xyz="${xyz}" rpy="${rpy}"/>
  </xacro:macro>

  <!-- limits: [lower, upper, velocity, acceleration, jerk, effort] -->
  <xacro:macro name="arm_joint" params="name parent child xyz rpy limits">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="0 0 1"/>
      <limit lower="${limits[0]}" upper="${limits[1]}" velocity="${limits[2]}" acceleration="${limits[3]}"
             jerk="${limits[4]}" effort="${limits[5]}"/>
    </joint>
  </xacro:macro>
</robot>
