"""Runs `payonce drill` as a user would, on the real code or on a copy that lacks a guard."""

import json
import os
import shutil
import subprocess

from sandbox.launcher.stack import CODE, PAYONCE

PACKAGES = ("backoffice", "config", "idempotency", "payments", "sandbox", "templates", "webhooks")
MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("payments", {latest!r})]
    operations = [migrations.RunSQL([{sql!r}])]
"""


def start(folder, *arguments, code=CODE, **options):
    environment = {**os.environ, "PYTHONPATH": str(code), "TMPDIR": str(folder)}
    command = [*PAYONCE, "drill", *arguments]
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **options)


def drill(folder, *arguments, code=CODE):
    """The JSON report, with the exit status and the printed report beside its own fields."""
    arguments = ("--json", "report.json", *arguments)
    with start(folder, *arguments, code=code, stdout=subprocess.PIPE) as process:
        try:
            text, _ = process.communicate(timeout=900)
        finally:
            process.terminate()
    print(text)
    assert process.returncode in (0, 1), "the drill could not run"
    report = json.loads((folder / "report.json").read_text())
    return {**report, "exit": process.returncode, "text": text}


class Mutant:
    """A copy of the code. Each change fails the test if the source no longer has its target."""

    def __init__(self, folder):
        self.folder, self.code = folder, folder / "code"
        for name in PACKAGES:
            shutil.copytree(CODE / name, self.code / name)

    def replace(self, path, old, new):
        source = (self.code / path).read_text()
        assert source.count(old) == 1, f"{path} must hold {old!r} once: bring this test up to date"
        (self.code / path).write_text(source.replace(old, new))

    def migrate(self, sql):
        migrations = self.code / "payments" / "migrations"
        latest = max(path.stem for path in migrations.glob("[0-9]*.py"))
        (migrations / "9999_mutant.py").write_text(MIGRATION.format(latest=latest, sql=sql))

    def caught(self, rule, *arguments):
        """The first violation of this rule, which the drill must name with its order's timeline."""
        report = drill(self.folder, *arguments, code=self.code)
        named = [each for each in report["violations"] if each["rule"] == rule and each["order"]]
        assert report["exit"] == 1
        assert named, f"the drill did not name {rule}"
        assert f"{rule} in {named[0]['order']}" in report["text"]
        assert named[0]["timeline"][0] in report["text"]
        return named[0]
