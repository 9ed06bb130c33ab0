"""Each turn of the task as a step of the report."""

from collections.abc import Mapping

from labhand.evaluation.overlay import draw_poses, shade_depth
from labhand.evaluation.results import Step
from labhand.geometry.mesh import Mesh
from labhand.tasks.insertion.policy import TIME_LIMIT
from labhand.tasks.insertion.task import Turn

MEANINGS = {
    "found": "It was found on the table.",
    "held": "The fingers closed on the width that was expected.",
    "placed": "The peg lies on the fixture, where it can be taken from its end.",
    "over_hole": "The piece hangs upright over its place.",
    "measured": "The board and the piece in the hand were measured in one image.",
    "seated": "The piece went down to its full depth and stopped there.",
    "released": "The policy opened the gripper.",
    "no_board": "The board is not where the cell file allows, or is not the one for this peg.",
    "no_peg": "Nothing in the peg area matches the piece.",
    "ungraspable": "No grasp on the piece also lets it go in: it lies too near something, or out of reach.",
    "missed": "The fingers did not close on the width that was expected.",
    "dropped": "The piece slipped out on the way.",
    "peg_unseen": "The wrist camera does not see the piece where the fingers should hold it.",
    "unreachable": "The planner found no way on: move the board nearer to the arm.",
    "no_entry": "The piece stayed on top: is this its hole, and is the hole covered?",
    "jammed": "The piece stopped part of the way down, and was drawn out again.",
    "blocked": "The piece stopped part of the way down twice: clear the hole.",
    "stuck": "The piece stopped part of the way down and will not come out: free it by hand.",
    "timed_out": f"The policy did not open the gripper within {TIME_LIMIT:g} s.",
}
GOOD = ("found", "held", "placed", "over_hole", "measured", "seated", "released")


def to_step(turn: Turn, parts: Mapping[str, Mesh]) -> Step:
    view, trace = turn.view, turn.trace
    poses = view.poses if view else []
    return Step(
        kind=turn.kind,
        outcome=turn.outcome,
        good=turn.outcome in GOOD,
        meaning=MEANINGS[turn.outcome],
        seconds=turn.seconds,
        facts={f"score of {pose.part}": round(pose.score, 2) for pose in poses} | dict(turn.facts),
        picture=draw_poses(shade_depth(view.frame.depth), view.frame.intrinsics, poses, parts) if view else None,
        plots={"force (N)": trace.force, "depth (mm)": trace.depth} if trace else {},
    )
