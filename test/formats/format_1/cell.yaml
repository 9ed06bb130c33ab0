# Every key of format 1.
format: 1
speed: 0.2
clearance: 0.003
watchdog: 0.3
arms:
  left:
    model: ur5e
    gripper: robotiq_2f_85
    fingers: long
    pose: {xyz: [0, 0.45, 0], rpy: [0, 0, 1.5708]}
    home: [0.3, -1.5, 2.0, -3.6, 1.3, 0]
    driver: {type: ur, address: 192.0.2.1, max_force: 40, rate: 125, payload: {mass: 0.93, centre: [0, 0, 0.06]}}
  right:
    model: fr3
    gripper: franka_hand
    pose: {xyz: [0, -0.45, 0]}
    home: [0, -0.3, 0, -2.0, 0, 2.0, 0.785]
    driver: {type: franka, address: 192.0.2.2, realtime: false}
  far:
    model: panda
    gripper: suction_cup
    pose: {xyz: [2, 0, 0]}
    home: [0, -0.3, 0, -2.0, 0, 2.0, 0.785]
    driver:
      type: ros
      trajectory_action: /far/follow_joint_trajectory
      gripper_action: /far/gripper_cmd
      joint_states: [/far/joint_states]
      wrench: /far/wrench
      rename: {far_panda_joint1: joint1}
cameras:
  above:
    pose: {xyz: [0.5, -0.2, 0.72], rpy: [3.1416, 0, 0]}
    intrinsics: &lens {width: 640, height: 480, fx: 615, fy: 616, cx: 319.5, cy: 239.5}
    driver: {type: realsense, serial: "012345678901", fps: 30, recording: above.db3}
    calibrated: {date: 2027-01-02, error: 0.0008}
  wrist:
    parent: right
    pose: {xyz: [0.09, 0, 0.06], rpy: [0, -0.35, 0]}
    intrinsics: *lens
    housing: [0.042, 0.042, 0.023]
    driver: {type: ros, depth: /wrist/depth, camera_info: /wrist/camera_info, color: /wrist/color, fps: 10}
  front:
    pose: {xyz: [-1.3, 0.03, 0.93], rpy: [-1.972, 0, -1.5708]}
    intrinsics: *lens
    driver: {type: zed, serial: 31234567, depth_mode: NEURAL_PLUS}
fixtures:
  table: {shape: box, size: [1.6, 1.4, 0.04], pose: {xyz: [0.3, 0, -0.02]}}
  bin: &bin {shape: bin, size: [0.3, 0.2, 0.07], wall: 0.004, pose: {xyz: [0.5, -0.2, 0.005]}}
  tote: {<<: *bin, pose: {xyz: [0.5, 0.1, 0.005]}}
  second_tote: {<<: *bin, pose: {xyz: [0.5, 0.4, 0.005]}}
  tray: {shape: box, size: [0.2, 0.2, 0.01], pose: {xyz: [0.85, 0, 0.005]}}
  stand: {shape: box, size: [0.1, 0.1, 0.05], pose: {xyz: [0.85, 0.3, 0.025]}}
  cradle: {shape: cradle, size: [0.064, 0.075, 0.03], pose: {xyz: [0.85, -0.4, 0]}}
bin_picking:
  {arm: right, camera: above, source: bin, target: tote, more_targets: [second_tote], tray: tray, stand: stand,
   source_is_datum: true}
insertion:
  arm: right
  wrist_camera: wrist
  side_camera: front
  table: table
  cradle: cradle
  board_area: {centre: [0.52, -0.19], size: [0.16, 0.16]}
  peg_area: {centre: [0.45, 0.27], size: [0.2, 0.2]}
cloth_unfolding: {left: left, right: right, camera: front, table: table}
isaac:
  clock: /sim/clock
  joint_states: /sim/joint_states
  joint_commands: /sim/joint_commands
  poses: /sim/poses
  scene: /sim/scene
  cameras: {above: {color: /sim/rgb, depth: /sim/depth, camera_info: /sim/camera_info}}
  wrenches: {left: /sim/wrench}
