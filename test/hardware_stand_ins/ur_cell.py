"""The whole simulated cell behind the UR controller, with its camera as another ROS driver would publish it."""

import time

import rclpy
from sensor_msgs.msg import CameraInfo, Image

from hardware_stand_ins.ur_controller import UrController
from labhand.jobs.job import make_job
from labhand.nodes.wire import convert
from labhand.perception.calibration.board import Board
from labhand.sim.calibration import CalibrationSimulator

FPS = 2
CAMERA = {"type": "ros", "fps": FPS} | {name: f"/lab/{name}" for name in ("depth", "color", "camera_info")}


class UrCell(UrController):
    def __init__(self, address, parts=0, board=False):
        job = make_job("bin_picking", {"cell": "ur5e_bin_stock", "count": parts})
        self.simulator = CalibrationSimulator(job.model, "camera", "arm", Board(), 0) if board else job.simulator()
        self.simulator.reset(0)
        super().__init__(address, self.simulator.world)
        rclpy.init()
        self.node, self.frame_due = rclpy.create_node("lab_camera"), 0.0
        kinds = {"depth": Image, "color": Image, "camera_info": CameraInfo}
        self.depth, self.colour, self.info = (self.node.create_publisher(kinds[n], CAMERA[n], 2) for n in kinds)

    def score(self):
        return self.simulator.score()

    def true_camera_pose(self):
        return self.simulator.X_mount_camera

    def cycle(self):
        super().cycle()
        if time.time() < self.frame_due or not self.depth.get_subscription_count():
            return
        self.frame_due, header = time.time() + 1 / FPS, convert.to_header(time.time(), "lab_optical_frame")
        frame = self.simulator.cameras["camera"].capture()
        self.info.publish(convert.to_camera_info(frame.intrinsics, header))
        self.depth.publish(convert.to_image((1000 * frame.depth).round(), "16UC1", header))
        self.colour.publish(convert.to_image(frame.rgb, "rgb8", header))
