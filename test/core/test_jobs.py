"""What the jobs of all tasks have in common."""

from contextlib import closing

import pytest

from labhand.errors import InputError
from labhand.jobs.direct import DirectRig
from labhand.jobs.job import make_job
from labhand.motion.planner import MotionPlanner
from labhand.tasks.options import TASKS

SCRIPT = """
def task(picker):
    picker.robot.plan([picker.robot.to_home])
    pick = picker.choose(picker.look())
    picker.pick(pick)
    yield pick, picker.place(pick)
"""


@pytest.mark.parametrize(
    ("task", "arguments"), [("insertion", {"stage": "insert"}), ("bin_picking", {"count": 1, "script": "mine.py"})]
)
def test_the_steps_account_for_every_second_of_a_trial(task, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SCRIPT)
    job, computed, seconds = make_job(task, arguments), 0.0, 0.0
    with closing(job.simulator()) as simulator:
        rig = DirectRig(simulator, timer=lambda: computed)
        plan = MotionPlanner.plan

        def slow_plan(*arguments):
            nonlocal computed
            computed += 1
            return plan(*arguments)

        monkeypatch.setattr(MotionPlanner, "plan", slow_plan)
        play = job.player(rig)
        simulator.reset(0)
        began = rig.clock.now()
        for step in play(0):
            seconds, ended = seconds + sum(step.seconds.values()), rig.clock.now()
            computed += 1
    assert seconds == pytest.approx(ended - began)


@pytest.mark.parametrize("task", ["insertion", "cloth_unfolding"])
def test_a_trial_that_was_stopped_before_its_first_step_is_no_result(task):
    job = make_job(task, {})
    assert job.summarise([{"seed": 0, "seconds": 0.0, "score": {}, "steps": []}]) == job.summarise([])


@pytest.mark.parametrize("task", TASKS)
def test_a_bag_supplies_only_real_options_and_no_code_or_place_to_write(task):
    assert set(TASKS[task].RECORDED) <= TASKS[task].model_fields.keys() - {"script", "out", "episodes", "backend"}


def test_a_script_that_exits_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("import sys\nsys.exit(0)")
    with pytest.raises(InputError, match="line 2: SystemExit"):
        make_job("bin_picking", {"script": str(tmp_path / "mine.py")}).check()
