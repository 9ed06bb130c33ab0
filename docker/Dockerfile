# ROS 2 Jazzy with MoveIt, RViz, rosbag2 and Gazebo, and labhand built in a workspace. The context is the checkout.
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
ENV DEBIAN_FRONTEND=noninteractive

WORKDIR /workspace/src/labhand
COPY package.xml ./
# ROS withdraws a package's old versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && rosdep update --rosdistro jazzy \
    && rosdep install --from-paths . --ignore-src --rosdistro jazzy --default-yes \
    && apt-get install --yes --no-install-recommends \
        libegl-mesa0 libegl1 libgl1 libgl1-mesa-dri libudev1 libusb-1.0-0 ros-jazzy-ros-gz \
    && rm -rf /var/lib/apt/lists/*

COPY . ./
WORKDIR /workspace
RUN . /opt/ros/jazzy/setup.bash \
    && PIP_NO_CACHE_DIR=1 src/labhand/labhand install dev \
    && colcon build \
    && ln -s /workspace/src/labhand/labhand /usr/local/bin/labhand

# Jazzy's own default is to announce every node to the whole subnet.
ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST LABHAND_CACHE=/cache
WORKDIR /work
ENTRYPOINT ["/bin/bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "labhand_ros", "bin_picking.launch.py"]
