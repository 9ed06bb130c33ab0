<?xml version="1.0"?>
<!-- A slim finger that a lab can print, 125 mm long. It fills NAME_blade, whose origin is the finger's root: z runs to
     the tip, and the gripping face lies in y = 0. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <xacro:macro name="long_finger" params="name parent xyz:='0 0 0'">
    <xacro:property name="white" value="0.9 0.9 0.88 1"/>
    <xacro:fix parent="${parent}" child="${name}_blade" xyz="${xyz}"/>
    <link name="${name}_blade">
      <xacro:mass kg="0.025" centre="0 0.008 0.04" ixx="0.00003" iyy="0.00003" izz="0.000002"/>
      <xacro:slab centre="0 0.012 0.015" size="0.021 0.02 0.03" rgba="${white}"/>
      <xacro:slab centre="0 0.008 0.05" size="0.018 0.012 0.04" rgba="${white}"/>
      <xacro:slab centre="0 0.005 0.0875" size="0.014 0.008 0.035" rgba="${white}"/>
    </link>
    <xacro:fix parent="${name}_blade" child="${name}_pad" xyz="0 0 0.115"/>
    <link name="${name}_pad">
      <xacro:slab centre="0 0.0025 0" size="0.012 0.005 0.02" rgba="0.2 0.2 0.2 1"/>
    </link>
  </xacro:macro>
</robot>
