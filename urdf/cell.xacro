<?xml version="1.0"?>
<!-- Everything a cell file can hold. labhand.cell.description calls one of these macros for each entry. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="shapes.xacro"/>
  <xacro:include filename="franka.xacro"/>
  <xacro:include filename="ur5e.xacro"/>
  <xacro:include filename="long_finger.xacro"/>
  <xacro:include filename="franka_hand.xacro"/>
  <xacro:include filename="robotiq_2f_85.xacro"/>
  <xacro:include filename="suction_cup.xacro"/>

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

  <!-- The regrasp fixture: a shallow groove of length x and width y that rises at 65° from a stop at height z. The
       origin is on the table below the stop. NAME_groove lies where groove and stop meet: z up the groove, x out of it. -->
  <xacro:macro name="cradle" params="name xyz rpy x y z">
    <xacro:property name="grey" value="0.45 0.47 0.5 1"/>
    <xacro:property name="slope" value="${radians(20)}"/>
    <xacro:fix parent="world" child="${name}" xyz="${xyz}" rpy="${rpy}"/>
    <link name="${name}">
      <xacro:slab centre="0 0 0.003" size="0.12 ${y} 0.006" rgba="${grey}"/>
      <xacro:slab centre="0 0 ${z/2 - 0.001}" size="0.024 ${y/2} ${z - 0.002}" rgba="${grey}"/>
    </link>
    <xacro:fix parent="${name}" child="${name}_groove" xyz="0 0 ${z + 0.008}" rpy="0 ${radians(-25)} 0"/>
    <link name="${name}_groove">
      <xacro:slab centre="0.016 0 -0.005" size="0.052 ${y} 0.01" rgba="${grey}"/>
    </link>
    <xacro:cradle_side name="${name}" side="left" sign="1" length="${x}" width="${y/2}"/>
    <xacro:cradle_side name="${name}" side="right" sign="-1" length="${x}" width="${y/2}"/>
  </xacro:macro>

  <xacro:macro name="cradle_side" params="name side sign length width grey:=^ slope:=^">
    <xacro:fix parent="${name}_groove" child="${name}_${side}" rpy="0 0 ${-sign * slope}"/>
    <link name="${name}_${side}">
      <xacro:slab centre="-0.003 ${sign * (width/2 - 0.001)} ${length/2 - 0.002}"
                  size="0.006 ${width + 0.002} ${length + 0.004}" rgba="${grey}"/>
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
