<?xml version="1.0"?>
<!-- The Franka FR3 and Panda, from Franka's published kinematics and limits. The two share their dimensions, and
     their shells differ by 2 mm at most, so both wear the FR3's meshes; the collision shapes enclose either. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">

  <xacro:macro name="fr3" params="name prefix xyz rpy">
    <xacro:franka name="${name}" id="${prefix}fr3" xyz="${xyz}" rpy="${rpy}" limits="${[
      [-2.7437, 2.7437, 2.62, 10, 5000, 87],
      [-1.7837, 1.7837, 2.62, 10, 5000, 87],
      [-2.9007, 2.9007, 2.62, 10, 5000, 87],
      [-3.0421, -0.1518, 2.62, 10, 5000, 87],
      [-2.8065, 2.8065, 5.26, 10, 5000, 12],
      [0.5445, 4.5169, 4.18, 10, 5000, 12],
      [-3.0159, 3.0159, 5.26, 10, 5000, 12]]}"/>
  </xacro:macro>

  <xacro:macro name="panda" params="name prefix xyz rpy">
    <xacro:franka name="${name}" id="${prefix}panda" xyz="${xyz}" rpy="${rpy}" limits="${[
      [-2.8973, 2.8973, 2.175, 15, 7500, 87],
      [-1.7628, 1.7628, 2.175, 7.5, 3750, 87],
      [-2.8973, 2.8973, 2.175, 10, 5000, 87],
      [-3.0718, -0.0698, 2.175, 12.5, 6250, 87],
      [-2.8973, 2.8973, 2.61, 15, 7500, 12],
      [-0.0175, 3.7525, 2.61, 20, 10000, 12],
      [-2.8973, 2.8973, 2.61, 20, 10000, 12]]}"/>
  </xacro:macro>

  <xacro:macro name="franka" params="name id xyz rpy limits">
    <xacro:fix parent="world" child="${id}_link0" xyz="${xyz}" rpy="${rpy}"/>
    <link name="${id}_link0">
      <xacro:shell file="$(arg franka_meshes)/link0.dae"/>
      <xacro:mass kg="2.4" centre="-0.017 0 0.075" ixx="0.009" iyy="0.0115" izz="0.0085"/>
      <xacro:capsule a="-0.004 -0.005 0.09" b="-0.017 0.008 0.092" radius="0.082"/>
      <xacro:capsule a="-0.064 0 0.002" b="-0.023 0 0.003" radius="0.099"/>
    </link>
    <link name="${id}_link1">
      <xacro:shell file="$(arg franka_meshes)/link1.dae"/>
      <xacro:mass kg="2.93" centre="0 -0.018 -0.039" ixx="0.0239" iyy="0.0225" izz="0.0064"/>
      <xacro:capsule a="-0.001 -0.076 -0.014" b="0 -0.074 0.003" radius="0.058"/>
      <xacro:capsule a="0 0 -0.161" b="0 -0.032 0" radius="0.064"/>
    </link>
    <link name="${id}_link2">
      <xacro:shell file="$(arg franka_meshes)/link2.dae"/>
      <xacro:mass kg="2.94" centre="0.003 -0.074 0.009" ixx="0.0419" iyy="0.0251" izz="0.0617"/>
      <xacro:capsule a="0.004 -0.081 0.022" b="0 -0.164 0" radius="0.065"/>
      <xacro:capsule a="-0.004 -0.005 0.042" b="-0.002 -0.004 0.056" radius="0.077"/>
    </link>
    <link name="${id}_link3">
      <xacro:shell file="$(arg franka_meshes)/link3.dae"/>
      <xacro:mass kg="2.24" centre="0.041 -0.005 -0.029" ixx="0.0241" iyy="0.0197" izz="0.019"/>
      <xacro:capsule a="0 0 -0.097" b="0.01 0 -0.06" radius="0.062"/>
      <xacro:capsule a="0.079 0.044 -0.003" b="0.082 0.043 0.001" radius="0.072"/>
    </link>
    <link name="${id}_link4">
      <xacro:shell file="$(arg franka_meshes)/link4.dae"/>
      <xacro:mass kg="2.62" centre="-0.046 0.063 -0.009" ixx="0.0345" iyy="0.0289" izz="0.0413"/>
      <xacro:capsule a="-0.082 0.098 0" b="-0.074 0.066 -0.002" radius="0.062"/>
      <xacro:capsule a="0 0 0.043" b="-0.013 0.005 0.033" radius="0.071"/>
    </link>
    <link name="${id}_link5">
      <xacro:shell file="$(arg franka_meshes)/link5.dae"/>
      <xacro:mass kg="2.33" centre="-0.002 0.029 -0.097" ixx="0.0516" iyy="0.0479" izz="0.0164"/>
      <xacro:capsule a="0 0.061 0.001" b="0 0.09 -0.026" radius="0.069"/>
      <xacro:capsule a="0 0 -0.242" b="-0.001 0.006 -0.22" radius="0.06"/>
      <xacro:capsule a="0 0.037 -0.188" b="0 0.084 -0.122" radius="0.05"/>
    </link>
    <link name="${id}_link6">
      <xacro:shell file="$(arg franka_meshes)/link6.dae"/>
      <xacro:mass kg="1.82" centre="0.06 -0.041 -0.01" ixx="0.0054" iyy="0.0141" izz="0.0161"/>
      <xacro:capsule a="0.088 -0.041 0" b="0.092 0.04 -0.003" radius="0.047"/>
      <xacro:capsule a="-0.006 -0.006 0.009" b="0.007 0.023 0.007" radius="0.054"/>
      <xacro:capsule a="0.039 -0.015 0.022" b="0.078 0.046 0.005" radius="0.051"/>
    </link>
    <link name="${id}_link7">
      <xacro:shell file="$(arg franka_meshes)/link7.dae"/>
      <xacro:mass kg="0.63" centre="0.005 0.009 0.08" ixx="0.0005" iyy="0.0005" izz="0.0006"/>
      <xacro:capsule a="0.008 0.004 0.075" b="-0.006 -0.003 0.073" radius="0.052"/>
      <xacro:capsule a="0.017 0.061 0.083" b="0.051 0.036 0.086" radius="0.034"/>
    </link>

    <xacro:arm_joint name="${id}_joint1" parent="${id}_link0" child="${id}_link1"
                     xyz="0 0 0.333" rpy="0 0 0" limits="${limits[0]}"/>
    <xacro:arm_joint name="${id}_joint2" parent="${id}_link1" child="${id}_link2"
                     xyz="0 0 0" rpy="${-pi/2} 0 0" limits="${limits[1]}"/>
    <xacro:arm_joint name="${id}_joint3" parent="${id}_link2" child="${id}_link3"
                     xyz="0 -0.316 0" rpy="${pi/2} 0 0" limits="${limits[2]}"/>
    <xacro:arm_joint name="${id}_joint4" parent="${id}_link3" child="${id}_link4"
                     xyz="0.0825 0 0" rpy="${pi/2} 0 0" limits="${limits[3]}"/>
    <xacro:arm_joint name="${id}_joint5" parent="${id}_link4" child="${id}_link5"
                     xyz="-0.0825 0.384 0" rpy="${-pi/2} 0 0" limits="${limits[4]}"/>
    <xacro:arm_joint name="${id}_joint6" parent="${id}_link5" child="${id}_link6"
                     xyz="0 0 0" rpy="${pi/2} 0 0" limits="${limits[5]}"/>
    <xacro:arm_joint name="${id}_joint7" parent="${id}_link6" child="${id}_link7"
                     xyz="0.088 0 0" rpy="${pi/2} 0 0" limits="${limits[6]}"/>
    <xacro:frame parent="${id}_link7" name="${id}_link8" xyz="0 0 0.107"/>
    <xacro:frame parent="${id}_link8" name="${name}_tool" rpy="0 0 ${-pi/4}"/>

    <!-- Within the joint limits these two stay 2 cm apart, but their capsules overlap. -->
    <disable_collisions link1="${id}_link5" link2="${id}_link7"/>
  </xacro:macro>
</robot>
