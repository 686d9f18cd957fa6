"""Packages as pip would leave them, each in a folder for a process's path."""

import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

TINY = Path(__file__).parent / "tiny"


def unpacked(project, folder):
    [path] = WheelBuilder(str(project)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(folder)
    return folder
