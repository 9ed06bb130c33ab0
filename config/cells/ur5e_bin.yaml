# A UR5e with long fingers on a Robotiq 2F-85, under a fixed depth camera. Metres and radians; see docs/cell.md.
format: 1
speed: 0.8
clearance: 0.001

arms:
  arm:
    model: ur5e
    gripper: robotiq_2f_85
    fingers: long
    home: [0.02, -1.55, 1.5, -1.521, -1.571, 0]

cameras:
  camera:
    pose: {xyz: [0.48, -0.25, 0.72], rpy: [3.1416, 0, 0]}
    intrinsics: {width: 640, height: 480, fx: 615, fy: 615, cx: 319.5, cy: 239.5}

fixtures:
  table: {shape: box, size: [1.4, 1.6, 0.04], pose: {xyz: [0.35, 0, -0.02]}}
  bin: {shape: bin, size: [0.3, 0.22, 0.09], pose: {xyz: [0.48, -0.2, 0.005]}}
  tote: {shape: bin, size: [0.4, 0.3, 0.09], pose: {xyz: [0.48, 0.1, 0.005]}}
  tote_2: {shape: bin, size: [0.3, 0.22, 0.09], pose: {xyz: [0.46, 0.38, 0.005]}}
  tote_3: {shape: bin, size: [0.22, 0.3, 0.09], pose: {xyz: [0.18, 0.45, 0.005]}}
  tote_4: {shape: bin, size: [0.22, 0.3, 0.09], pose: {xyz: [-0.06, 0.45, 0.005]}}
  tray: {shape: bin, size: [0.56, 0.42, 0.003], pose: {xyz: [0.03, -0.5, 0.005]}}
  post: {shape: box, size: [0.04, 0.04, 0.085], pose: {xyz: [0.43, -0.4, 0.0425]}}
  stand: {shape: bin, size: [0.2, 0.15, 0.005], pose: {xyz: [0.43, -0.4, 0.09]}}

bin_picking:
  arm: arm
  camera: camera
  source: bin
  source_is_datum: true
  target: tote
  more_targets: [tote_2, tote_3, tote_4]
  tray: tray
  stand: stand
