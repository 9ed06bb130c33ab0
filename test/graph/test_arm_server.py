"""The simulated arm as any ROS client meets it."""

import time

import numpy as np
import pytest
from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import JointTolerance
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from graph_support import observer, running
from labhand_ros.action import Referee
from labhand_ros.msg import PolicyAction
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support import until
from trajectory_msgs.msg import JointTrajectoryPoint

from labhand.cell.model import load_cell
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.nodes.wire import convert

FOLLOW = "/sim/arm/follow_joint_trajectory"
GRIP = "/sim/arm/gripper_command"
MODEL = load_cell("ur5e_bin")
PAN = "shoulder_pan_joint"


@pytest.fixture(scope="module")
def shared_watcher():
    with observer() as watcher, running(watcher, "simulator", cell="ur5e_bin", count=0):
        watcher.joints = watcher.listen(JointState, "/joint_states")
        yield watcher


@pytest.fixture
def watcher(shared_watcher):
    shared_watcher.call(Referee, "/sim/referee", Referee.Goal(request=Referee.Goal.RESET))
    shared_watcher.joints.clear()
    until(lambda: len(shared_watcher.joints) > 2)
    return shared_watcher


def turned(watcher):
    return convert.from_joint_state(watcher.joints[-1])[PAN] - MODEL.home[PAN]


def turn(angle, seconds, names=MODEL.arms["arm"].joints):
    """As a terminal would send it: one point, no velocities, joints in alphabetical order."""
    goal = FollowJointTrajectory.Goal()
    goal.trajectory.joint_names = sorted(names)
    point = JointTrajectoryPoint(
        positions=[MODEL.home.get(name, 0.0) + angle * (name == PAN) for name in sorted(names)]
    )
    point.time_from_start.sec = seconds
    goal.trajectory.points = [point]
    return goal


def test_a_goal_is_followed_by_joint_name_with_feedback(watcher):
    feedback = []
    _, result = watcher.send(FollowJointTrajectory, FOLLOW, turn(0.3, 1), lambda message: feedback.append(message))
    until(result.done)
    assert result.result().result.error_code == 0
    assert turned(watcher) == pytest.approx(0.3, abs=0.003)
    assert len(feedback) >= 5


def within(goal, kind, position, name=PAN):
    setattr(goal, f"{kind}_tolerance", [JointTolerance(name=name, position=position)])
    return goal


def test_a_goals_own_tolerances_are_kept(watcher):
    result = watcher.call(FollowJointTrajectory, FOLLOW, within(turn(2.0, 8), "path", 1e-9))
    assert result.error_code == result.PATH_TOLERANCE_VIOLATED and PAN in result.error_string
    assert turned(watcher) < 0.5
    result = watcher.call(FollowJointTrajectory, FOLLOW, within(turn(0.1, 1), "goal", 1e-15))
    assert result.error_code == result.GOAL_TOLERANCE_VIOLATED
    lenient = within(within(turn(0.0, 1), "path", -1.0), "goal", 0.01)
    assert watcher.call(FollowJointTrajectory, FOLLOW, lenient).error_code == 0


def postponed(goal):
    goal.trajectory.header.stamp.sec = 10**6
    return goal


@pytest.mark.parametrize(
    ("goal", "code", "message"),
    [
        (turn(np.nan, 1), -1, "NaN"),
        (postponed(turn(0.1, 1)), -1, "starts at once"),
        (within(turn(0.1, 1), "path", 0.1, "shoulder_pan"), -1, f"did you mean '{PAN}'"),
        (turn(3.0, 1), -1, "velocity"),
        (turn(0.1, 1, ["elbow"]), -2, "this arm has"),
    ],
)
def test_a_bad_goal_is_refused_and_nothing_moves(watcher, goal, code, message):
    result = watcher.call(FollowJointTrajectory, FOLLOW, goal)
    assert result.error_code == code
    assert message in result.error_string
    assert abs(turned(watcher)) < 1e-3


def test_cancelling_stops_the_arm(watcher):
    handle, result = watcher.send(FollowJointTrajectory, FOLLOW, turn(2.0, 8))
    until(lambda: turned(watcher) > 0.05)
    watcher.executor.create_task(handle.cancel_goal_async)
    until(result.done)
    assert turned(watcher) < 0.5
    assert np.abs(watcher.joints[-1].velocity).max() < 0.1


def test_a_silent_commander_stops_the_arm_until_a_reset(watcher):
    diagnostics = watcher.listen(DiagnosticArray, "/diagnostics")
    heartbeat = watcher.node.create_publisher(String, "/sim/arm/heartbeat", 1)
    _, result = watcher.send(FollowJointTrajectory, FOLLOW, turn(2.0, 8))
    while turned(watcher) < 0.05:
        heartbeat.publish(String())
        time.sleep(0.02)
    until(result.done)
    assert "fell silent" in result.result().result.error_string
    assert turned(watcher) < 0.5
    until(lambda: diagnostics[-1].status[0].level == DiagnosticStatus.ERROR)
    assert "has stopped" in watcher.call(FollowJointTrajectory, FOLLOW, turn(0.0, 2)).error_string
    reset = watcher.node.create_client(Trigger, "/sim/arm/reset")
    until(reset.service_is_ready)
    until((reply := reset.call_async(Trigger.Request())).done)
    assert reply.result().success
    assert watcher.call(FollowJointTrajectory, FOLLOW, turn(0.0, 1)).error_code == 0


def grip(width):
    goal = GripperCommand.Goal()
    goal.command.position = width
    return goal


def test_the_gripper_takes_a_width_in_metres(watcher):
    result = watcher.call(GripperCommand, GRIP, grip(0.07))
    assert result.reached_goal
    assert result.position == pytest.approx(0.07, abs=5e-4)


def test_fingers_that_are_still_moving_have_not_stalled(watcher):
    handle, result = watcher.send(GripperCommand, GRIP, grip(0.005))
    watcher.executor.create_task(handle.cancel_goal_async)
    until(result.done)
    assert not result.result().result.stalled


def test_a_policy_closes_fingers_that_a_goal_has_opened(watcher):
    actions, finger = watcher.node.create_publisher(PolicyAction, "/sim/arm/policy_action", 1), MODEL.arms["arm"].finger
    jaws = Jaws(Kinematics(MODEL), MODEL.arms["arm"])

    def closing():
        actions.publish(PolicyAction(gripper=1.0))
        return jaws.width(convert.from_joint_state(watcher.joints[-1])[finger.name]) < 0.06

    for _ in range(2):
        until(closing)
        # The last action must not overtake the goal.
        watcher.joints.clear()
        until(lambda: len(watcher.joints) > 15)
        assert watcher.call(GripperCommand, GRIP, grip(0.08)).reached_goal
