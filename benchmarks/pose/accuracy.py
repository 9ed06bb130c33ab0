"""How many parts are found in whole depth images, and how often one is reported where it is absent."""

from benchmarks.common import progress, run_command, run_protocol, samples, scratch, table
from benchmarks.pose.scenes import write_piles
from labhand.formats.bop import BopDataset
from labhand.perception.pose import PoseEstimator

PILES = {
    "Simulated piles of twelve other parts": ("industrial", 48, 11),
    "The same with glare": ("shiny", 24, 13),
    "The same with stereo faults": ("stereo", 24, 12),
}


def recall(options):
    """`labhand bop estimate`, then `labhand bop score`."""
    sets = samples("lmo") if options.quick else samples("bins", "ycbv", "lmo")
    with scratch() as folder:
        for title, (sensor, frames, seed) in list(PILES.items())[: 1 if options.quick else None]:
            sets[title] = write_piles(folder / sensor, sensor, 1 if options.quick else frames, seed)
        table(("Set", "Targets", "AR", "VSD", "Best-scored pose right"), map(_recall_row, sets, sets.values()))
    for folder in samples("icbin").values():
        dataset = BopDataset.open(folder)
        estimator = PoseEstimator({"cup": dataset.mesh(1)})
        for scene, content in ((1, "cups"), (2, "juice cartons")):
            first = next(image for image in dataset.images() if image.scene == scene)
            scores = [round(pose.score, 2) for pose in estimator.estimate(*dataset.depth(first))]
            print(f"Among IC-BIN's {content}, the cup is found {len(scores)} times, with the scores {scores}.\n")


def false_alarms(options):
    """At the default threshold."""
    bins = samples("bins").get("bins")

    def searches(folder):
        empty = write_piles(folder / "empty", "industrial", 1 if options.quick else 10, 14, (0, 0))
        yield "Empty bins", empty, empty
        if options.quick:
            return
        if bins:
            yield "`bins`, each part among the other two", bins, bins
            shiny = write_piles(folder / "shiny", *PILES["The same with glare"])
            yield "The parts of `bins` among the twelve others, with glare", shiny, bins
        piles = write_piles(folder / "piles", "industrial", 24, 11)
        yield "The twelve among each other", piles, piles

    with scratch() as folder:
        rows = (_false_alarm_row(*search, 1 if options.quick else None) for search in searches(folder))
        table(("Scenes (simulated)", "Searches", "No pose"), rows)


def _recall_row(title, dataset):
    with scratch() as folder:
        run_command("bop", "estimate", dataset, "--out", folder / "results.csv")
        scores = run_command("bop", "score", dataset, folder / "results.csv")
    cases = sum(map(len, BopDataset.open(dataset).targets().values()))
    right = f"{round(scores['best_pose_right'] * cases)} of {cases}"
    return title, scores["targets"], f"{scores['ar']:.3f}", f"{scores['vsd']:.3f}", right


def _false_alarm_row(title, scenes, models, most_parts):
    dataset, source, alarms = BopDataset.open(scenes), BopDataset.open(models), []
    for number in source.objects()[:most_parts]:
        estimator = PoseEstimator({"": source.mesh(number)})
        for image in dataset.images():
            if models != scenes or not dataset.true_poses(image, number):
                alarms.append(bool(estimator.estimate(*dataset.depth(image))))
                if alarms[-1]:
                    progress(f"{title}: object {number} in {image}")
    return title, len(alarms), f"{1 - sum(alarms) / len(alarms):.1%}"


if __name__ == "__main__":
    run_protocol(__doc__, recall, false_alarms)
