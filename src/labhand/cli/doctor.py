"""`labhand doctor`."""

import argparse
import dataclasses
import itertools
import json

from labhand.cli.hardware import quiet_sdks
from labhand.cli.parsers import Commands, add_command
from labhand.errors import LabhandError


def register(commands: Commands) -> None:
    summary = "check this install and a cell's devices, transforms and calibration, without moving anything"
    parser = add_command(commands, "doctor", _doctor, summary)
    parser.add_argument("cell", metavar="CELL", nargs="?", help="a built-in cell or a cell file")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def _doctor(arguments: argparse.Namespace) -> None:
    from labhand.nodes.bring_up.doctor import examine_cell, examine_install

    findings = []
    with quiet_sdks() as output:
        for finding in itertools.chain(examine_install(), examine_cell(arguments.cell) if arguments.cell else ()):
            findings.append(dataclasses.asdict(finding))
            if not arguments.json:
                print(f"{finding.level:9}{finding.subject:15}{finding.message}", file=output, flush=True)
    errors = sum(finding["level"] == "error" for finding in findings)
    if arguments.json:
        print(json.dumps({"ok": not errors, "findings": findings}))
    if errors:
        raise LabhandError(f"{errors} of the checks failed")
