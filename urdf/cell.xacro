<?xml version="1.0"?>
<!-- Everything a cell file can hold. labhand.cell.description calls one of these macros for each entry. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="shapes.xacro"/>
  <xacro:include filename="franka.xacro"/>
  <xacro:include filename="ur5e.xacro"/>
  <xacro:include filename="franka_hand.xacro"/>
  <xacro:include filename="robotiq_2f_85.xacro"/>

  <link name="world"/>

  <!-- The origin is the centre of the box. -->
  <xacro:macro name="box" params="name xyz rpy x y z">
    <xacro:fix parent="world" child="${name}" xyz="${xyz}" rpy="${rpy}"/>
    <link name="${name}">
      <xacro:slab centre="0 0 0" size="${x} ${y} ${z}" rgba="0.78 0.76 0.72 1"/>
    </link>
  </xacro:macro>

  <!-- x, y and z are measured inside, and the origin is the centre of the floor's upper face. -->
  <xacro:macro name="bin" params="name xyz rpy x y z wall">
    <xacro:property name="blue" value="0.2 0.36 0.58 1"/>
    <xacro:fix parent="world" child="${name}" xyz="${xyz}" rpy="${rpy}"/>
    <link name="${name}">
      <xacro:slab centre="0 0 ${-wall/2}" size="${x + 2*wall} ${y + 2*wall} ${wall}" rgba="${blue}"/>
      <xacro:slab centre="${(x + wall)/2} 0 ${z/2}" size="${wall} ${y + 2*wall} ${z}" rgba="${blue}"/>
      <xacro:slab centre="${-(x + wall)/2} 0 ${z/2}" size="${wall} ${y + 2*wall} ${z}" rgba="${blue}"/>
      <xacro:slab centre="0 ${(y + wall)/2} ${z/2}" size="${x} ${wall} ${z}" rgba="${blue}"/>
      <xacro:slab centre="0 ${-(y + wall)/2} ${z/2}" size="${x} ${wall} ${z}" rgba="${blue}"/>
    </link>
  </xacro:macro>

  <!-- The origin is the optical frame; the housing stands behind it. -->
  <xacro:macro name="camera" params="name parent xyz rpy x y z">
    <xacro:fix parent="${parent}" child="${name}" xyz="${xyz}" rpy="${rpy}"/>
    <link name="${name}">
      <xacro:slab centre="0 0 ${-z/2}" size="${x} ${y} ${z}" rgba="0.3 0.3 0.32 1"/>
    </link>
  </xacro:macro>
</robot>
