# The FMB cell: a Panda with a wrist and a side depth camera. Metres and radians; see docs/cell.md.
format: 1
speed: 0.8

arms:
  arm:
    model: panda
    gripper: franka_hand
    home: [0.62, -0.26, 0, -1.86, 0, 1.74, 0.785]

cameras:
  wrist:
    parent: arm
    pose: {xyz: [0.09, 0, 0.01], rpy: [0, -0.35, 0]}
    intrinsics: {width: 640, height: 480, fx: 385, fy: 385, cx: 319.5, cy: 239.5}
    housing: [0.042, 0.042, 0.023]
  side:
    pose: {xyz: [0.62, -0.62, 0.6], rpy: [-2.52, 0, 0.29]}
    intrinsics: {width: 640, height: 480, fx: 550, fy: 550, cx: 319.5, cy: 239.5}
    housing: [0.042, 0.042, 0.023]

fixtures:
  table: {shape: box, size: [1.5, 1.6, 0.04], pose: {xyz: [0.35, 0, -0.02]}}
  fixture: {shape: cradle, size: [0.064, 0.075, 0.03], pose: {xyz: [0.18, 0.59, 0], rpy: [0, 0, 1.276]}}

insertion:
  arm: arm
  wrist_camera: wrist
  side_camera: side
  table: table
  cradle: fixture
  board_area: {centre: [0.52, -0.19], size: [0.16, 0.16]}
  peg_area: {centre: [0.45, 0.27], size: [0.2, 0.2]}
