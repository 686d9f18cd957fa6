import zipfile
from email import message_from_bytes

from hatchling.builders.wheel import WheelBuilder

from sandbox.launcher.stack import CODE

PACKAGED = (
    "backoffice",
    "config",
    "idempotency",
    "payments",
    "payonce_contracts",
    "sandbox",
    "templates",
    "webhooks",
)


def test_the_wheel_holds_all_code_templates_and_static_files_and_nothing_else(tmp_path):
    [path] = WheelBuilder(str(CODE)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        [metadata] = [name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")]
        requirements = str(message_from_bytes(wheel.read(metadata)).get_all("Requires-Dist"))
    sources = {
        str(file.relative_to(CODE))
        for folder in PACKAGED
        for file in (CODE / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert packed == sources - {"idempotency/README.md", "idempotency/pyproject.toml"}
    assert "payonce-idempotency" not in requirements
    assert any("/static/" in name for name in packed)


def test_the_settings_name_no_folder_that_the_wheel_lacks(settings):
    folders = [*settings.TEMPLATES[0]["DIRS"], *settings.STATICFILES_DIRS, *settings.LOCALE_PATHS]
    assert {folder.relative_to(CODE).parts[0] for folder in folders} <= set(PACKAGED)
