"""Each turn of the task as a step of the report."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from labhand.evaluation.grasp_overlay import cropped_to, draw_look
from labhand.evaluation.results import Step
from labhand.geometry.mesh import Mesh
from labhand.grasping.grasp import NO_POSE, REFUSALS
from labhand.tasks.bin_picking.task import Turn

MEANINGS = {
    "placed": "The part was still in the hand where it was to be let go.",
    "set_down": "No grasp served both the pick and the tray, so the part went onto the stand to be grasped anew.",
    "double": "Another part left the bin with the one that was grasped, and went the same way.",
    "put_back": "Another part left the bin with the one that was grasped, so the hand let go over the bin again.",
    "returned": "Regrasps did not turn the part the right way up, so it went back into the bin.",
    "missed": "The fingers closed on nothing, or the cup did not seal.",
    "misgripped": "The fingers stopped at the wrong width, or a wedged part pulled the arm aside, so they let go.",
    "dropped": "The part slipped out on the way.",
    "dragged": "No grasp was free, so the hand drew a part towards the middle of the bin.",
    "moving": "Parts were still rolling or sliding near every grasp, so the arm waited.",
    "empty": "Nothing is left in the bin.",
    "full": "The tray has no room for another part.",
    "unseen": "The camera does not see the bin: check its pose and the bin's in the cell file.",
    "unrecognised": "Something is in the bin, but it does not match the mesh: check the mesh and its unit.",
    "ungraspable": "The hand fits none of the parts: the refusals say why.",
    "unreachable": "The planner refused every grasp: the refusals say why.",
}
GOOD = ("placed", "set_down", "dragged", "moving", "empty")
REFUSAL_MEANINGS = REFUSALS | {
    "moving": "A part nearby was still rolling or sliding.",
    "unreachable": "The arm cannot reach the grasp, or the place to let go with it.",
    "goal_in_collision": "The arm or the part would hit something before the grasp, or at the place to let go.",
    "path_in_collision": "The arm would hit something on the straight way in or out.",
    "no_path": "The planner found no free path.",
}


def to_step(turn: Turn, parts: Mapping[str, Mesh], source: str) -> Step:
    view, grasp = turn.view, turn.grasp
    refusals = [
        {"reason": reason, "count": count, "meaning": REFUSAL_MEANINGS[reason]}
        for reason, count in Counter(other.refusal for other in turn.refused).most_common()
    ]
    return Step(
        kind="look" if grasp is None else "pick" if view.name == source else "regrasp",
        outcome=turn.outcome,
        good=turn.outcome in GOOD,
        meaning=MEANINGS[turn.outcome],
        seconds=turn.seconds,
        facts=({"parts seen": len(view.poses)} if parts else {}) | _facts_of_grasp(turn),
        picture=cropped_to(draw_look(view.frame, view.poses, parts, grasp, turn.refused), view.frame, view.fixture),
        overlapped=turn.overlapped,
        refusals=refusals,
    )


def _facts_of_grasp(turn: Turn) -> dict[str, Any]:
    if (grasp := turn.grasp) is None:
        return {}
    facts: dict[str, Any] = {}
    if grasp.pose_index != NO_POSE:
        pose = turn.view.poses[grasp.pose_index]
        facts |= {"part": pose.part, "pose score": round(pose.score, 2)}
    if grasp.width:
        facts["grasp width (mm)"] = round(1000 * grasp.width, 1)
    return facts | {"to": turn.destination, "delivered": turn.parts}
