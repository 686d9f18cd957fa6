import zipfile

from hatchling.builders.wheel import WheelBuilder

from sandbox.launcher.stack import CODE

PACKAGED = ("backoffice", "config", "idempotency", "payments", "sandbox", "templates", "webhooks")


def test_the_wheel_holds_all_code_templates_and_static_files_and_nothing_else(tmp_path):
    [path] = WheelBuilder(str(CODE)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = {
        str(file.relative_to(CODE))
        for folder in PACKAGED
        for file in (CODE / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert packed == sources
    assert any("/static/" in name for name in packed)


def test_the_settings_name_no_folder_that_the_wheel_lacks(settings):
    folders = [*settings.TEMPLATES[0]["DIRS"], *settings.STATICFILES_DIRS, *settings.LOCALE_PATHS]
    assert {folder.relative_to(CODE).parts[0] for folder in folders} <= set(PACKAGED)
