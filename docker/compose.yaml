name: labhand

x-image: &image
  build: {context: .., dockerfile: docker/Dockerfile}
  image: labhand:jazzy
  pull_policy: build
  init: true
  # Fast DDS passes images through shared memory.
  shm_size: 1gb

x-desktop: &desktop
  <<: *image
  # The host's loopback is where the browser view listens, and where its own ROS tools look.
  network_mode: host
  ipc: host
  stop_signal: SIGINT
  environment: [DISPLAY, ROS_DOMAIN_ID]

services:
  simulation:
    <<: *desktop
    volumes: [../runs:/work/runs, cache:/cache, /tmp/.X11-unix:/tmp/.X11-unix:ro]

  hardware:
    <<: *desktop
    profiles: [hardware]
    # Nothing moves until a command says backend:=real.
    command: [bash]
    stdin_open: true
    tty: true
    cap_add: [SYS_NICE]
    ulimits: {rtprio: 99, memlock: -1}
    # USB and video devices, which come and go as a camera restarts. The rules shut out the rest of /dev.
    device_cgroup_rules: ["c 189:* rmw", "c 81:* rmw"]
    volumes: [..:/work, cache:/cache, /dev:/dev, /tmp/.X11-unix:/tmp/.X11-unix:ro]

  tests:
    <<: *image
    profiles: [tests]
    network_mode: none
    working_dir: /workspace
    environment: {LABHAND_REQUIRE_FULL_ROS: "1"}
    command: [bash, -c, "colcon test --event-handlers console_direct+ --return-code-on-test-failure && labhand test"]

volumes:
  cache:
