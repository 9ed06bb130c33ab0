# The cell of the ICRA 2024 Cloth Competition: two UR5e with Robotiq 2F-85, and a ZED 2i in its 720p mode.
# Metres and radians; see docs/cell.md.
format: 1
speed: 0.6

# Both arms rest with level wrists, from which every level grasp and the stretch are reached without a flip.
arms:
  left:
    model: ur5e
    gripper: robotiq_2f_85
    pose: {xyz: [0, 0.45, 0], rpy: [0, 0, 1.5708]}
    home: [0.3, -1.5416, 2.0, -3.6, 1.3, 0]
  right:
    model: ur5e
    gripper: robotiq_2f_85
    pose: {xyz: [0, -0.45, 0], rpy: [0, 0, 1.5708]}
    home: [-0.3, -1.6, -2.0, 0.4584, -1.3, 0]

cameras:
  camera:
    pose: {xyz: [-1.3, 0.03, 0.93], rpy: [-1.972, 0, -1.5708]}
    intrinsics: {width: 1280, height: 720, fx: 524.4, fy: 524.4, cx: 639.5, cy: 359.5}
    housing: [0.175, 0.03, 0.043]

fixtures:
  table: {shape: box, size: [1.6, 1.4, 0.04], pose: {xyz: [-0.1, 0, -0.02]}}

cloth_unfolding: {left: left, right: right, camera: camera, table: table}
