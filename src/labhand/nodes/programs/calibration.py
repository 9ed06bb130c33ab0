"""Takes a real arm on the calibration tour, and answers with the camera's intrinsics."""

from pathlib import Path

import numpy as np

from labhand.jobs.calibration import record
from labhand.motion.planner import MotionPlanner
from labhand.nodes.clients.arm import RosArm, RosGripper
from labhand.nodes.clients.camera import RosCamera
from labhand.nodes.clients.cell_state import CellState
from labhand.nodes.runtime.host import Host
from labhand.perception.calibration.board import Board
from labhand.tasks.calibration import BoardTour
from labhand.tasks.robot import Robot


def run(host: Host) -> None:
    model = host.job.model
    camera, arm = host.real_device(model.cell.cameras), host.parameter("arm", "", "The arm that moves")
    board = Board(host.parameter("square", Board.square, "The edge of the board's squares"))
    views, folder = host.parameter("views", 20, "How many views"), host.parameter("folder", "", "For the samples")
    planner = MotionPlanner(model)
    planner.warm_up()
    state = CellState(host)
    robot = Robot(model, arm, RosArm(host, state, arm), RosGripper(host, state, arm), planner)
    tour = BoardTour(robot, RosCamera(host, state, camera), state, camera, board)
    host.answer(vars(record(tour.run(views, np.random.default_rng(host.job.options.seed)), Path(folder))))
