import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

FOLDER = Path(__file__).parents[2] / "clients/python"


def test_the_wheel_is_typed_and_brings_nothing_of_the_service(tmp_path):
    (wheel,) = WheelBuilder(str(FOLDER)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "payonce_client/py.typed" in names
    assert [name for name in names if not name.startswith("payonce_client")] == []

    code = f"import sys; sys.path.insert(0, {wheel!r}); import payonce_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-I", "-c", code], cwd=tmp_path, text=True)
    assert {"django", "config", "idempotency", "payments", "webhooks"}.isdisjoint(loaded.split())
