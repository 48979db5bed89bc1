"""`tallow alias`: makes plain `python`, Jupyter and pip in this environment take Tallow for PyTorch."""

from __future__ import annotations

import argparse
import sys

from tallow._alias import environment
from tallow.cli import stubs


def refuse_beside_pytorch(command: str) -> None:
    """Exits if real PyTorch is installed here."""
    if found := environment.real_packages():
        sys.exit(
            f"tallow {command}: real PyTorch is installed here ({', '.join(found)}), so nothing was changed.\n"
            "Use an environment without it, or `tallow run script.py`, which works beside it."
        )


def main(arguments: list[str]) -> int:
    """Turns the alias on or off, and says how it stands."""
    parser = argparse.ArgumentParser(
        "tallow alias", description="Makes `import torch` give Tallow in this environment."
    )
    parser.add_argument("state", nargs="?", choices=["on", "off"], help="leave it out to see the state")
    state = parser.parse_args(arguments).state
    if state == "on":
        refuse_beside_pytorch("alias")
    try:
        if state:
            environment.turn(state == "on", stubs.generate() if state == "on" else {})
    except OSError as error:
        sys.exit(f"tallow alias: {error}")
    print(f"The alias is {'on' if environment.is_on() else 'off'} in {sys.prefix}")
    return 0
