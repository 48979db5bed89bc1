"""`tallow doctor`: finds out why an environment, a GPU or an extension does not work. It changes nothing."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

_LINES = {"libraries": "{name} {version} ({origin}) at {path}", "checks": "{name} on {device}: {result}"}


def _show(report: dict[str, Any]) -> None:
    findings = report.pop("findings")
    for title, value in report.items():
        for i, entry in enumerate((value if isinstance(value, list) else [value] * bool(value)) or ["none"]):
            if isinstance(entry, dict):
                entry = _LINES[title].format_map({key: text or "of unknown version" for key, text in entry.items()})
            print(f"{'' if i else title:<17}{entry}")
    for finding in findings:
        print(f"\n{finding['fault']}: {finding['cause']}")
        print(*(f"  evidence: {line}" for line in finding["evidence"]), f"  fix: {finding['fix']}", sep="\n")
    print(f"\n{len(findings) or 'No'} fault{'' if len(findings) == 1 else 's'} found.")


def main(arguments: list[str]) -> int:
    """Returns 1 if it finds a fault, and 0 if not. Arguments that it cannot use end the program with 2."""
    parser = argparse.ArgumentParser("tallow doctor", description="With no argument, tries Tallow on each device.")
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="libraries or extensions that will not load"
    )
    parser.add_argument("--python", type=Path, metavar="PATH", help="another environment, which is read but not run")
    parser.add_argument("--root", type=Path, metavar="DIR", help="where to find /proc, /dev and the system's libraries")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    options = parser.parse_intermixed_args(arguments)
    for path, test, kind in [
        *((file, Path.is_file, "file") for file in options.files),
        (options.root, Path.is_dir, "folder"),
    ]:
        if path and not test(path):
            parser.error(f"there is no {kind} {path}")
    try:
        from tallow.cli.doctor.report import examine
    except ModuleNotFoundError as error:
        parser.error(f"{error}: run `pip install pyelftools packaging`")
    try:
        report = examine(options.python, [file.absolute() for file in options.files], options.root)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    status = 1 if report["findings"] else 0
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)
    return status
