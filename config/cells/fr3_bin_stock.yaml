# A Franka FR3, with stock fingers and a wide, shallow bin. Metres and radians; see docs/cell.md.
format: 1
speed: 0.8

arms:
  arm:
    model: fr3
    gripper: franka_hand
    home: [0.46, 0.1, 0, -2.1, 0, 2.2, 0.785]

cameras:
  camera:
    pose: {xyz: [0.5, -0.2, 0.72], rpy: [3.1416, 0, 0]}
    intrinsics: {width: 640, height: 480, fx: 615, fy: 615, cx: 319.5, cy: 239.5}

fixtures:
  table: {shape: box, size: [1.4, 1.4, 0.04], pose: {xyz: [0.35, 0, -0.02]}}
  bin: {shape: bin, size: [0.4, 0.3, 0.07], pose: {xyz: [0.48, -0.2, 0.005]}}
  tote: {shape: bin, size: [0.4, 0.3, 0.07], pose: {xyz: [0.48, 0.24, 0.005]}}

bin_picking: {arm: arm, camera: camera, source: bin, target: tote}
