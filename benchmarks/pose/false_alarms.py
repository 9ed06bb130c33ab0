"""How often a part is reported, at the default threshold, in frames of a BOP set that do not contain it."""

import argparse
from collections import Counter
from pathlib import Path

from labhand.formats.bop import BopDataset
from labhand.perception.pose import PoseEstimator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--parts", type=Path, help="seek the parts of this other set instead")
    arguments = parser.parse_args()
    dataset = BopDataset.open(arguments.dataset)
    source = BopDataset.open(arguments.parts or arguments.dataset)
    estimators = {number: PoseEstimator({"": source.mesh(number)}) for number in source.objects()}
    searches, alarms = 0, Counter()
    for image in dataset.images():
        present = () if arguments.parts else tuple(number for number in estimators if dataset.true_poses(image, number))
        for number in estimators.keys() - set(present):
            searches += 1
            if estimators[number].estimate(*dataset.depth(image)):
                alarms[f"{number} among {present or image}"] += 1
    print(f"No pose in {1 - alarms.total() / searches:.1%} of {searches} searches")
    for case, count in alarms.most_common():
        print(f"  {count} × object {case}")


if __name__ == "__main__":
    main()
