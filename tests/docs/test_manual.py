"""The manual's commands run, its links lead somewhere, and its lists are whole."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from payments.models import Case
from sandbox.providers.client import Sandbox
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.S | re.M)


@pytest.fixture(scope="module")
def stack():
    with running_stack() as stack:
        yield stack


def run(stack, *command):
    exports = {"PAYONCE_URL": stack.url, "PAYONCE_API_KEY": stack.api_key}
    result = subprocess.run(command, env=os.environ | exports, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_the_quickstart_pays_once_and_the_shell_examples_follow_from_it(stack):
    (quickstart,) = blocks("README.md", "sh")
    api = quickstart.partition("\n\n")[0]
    run(stack, "sh", "-ec", quickstart)
    last_command = quickstart.splitlines()[-1]
    events = wait_until(lambda: json.loads(run(stack, "sh", "-ec", last_command))["results"])
    assert [event["type"] for event in events] == ["order.paid"]

    run(stack, "sh", "-ec", quickstart)
    for example in blocks("docs/integrating.md", "sh") + blocks("docs/marketplaces.md", "sh"):
        answer = json.loads(run(stack, "sh", "-ec", f"{api}\n{example}"))
        assert "id" in answer, answer
    assert answer["splits"][0]["net"] == 18_000
    with Sandbox(stack.providers_url) as sandbox:
        wait_until(lambda: sandbox.movements("stripe", "refund"))
        books = [(movement["kind"], movement["amount"]) for movement in sandbox.movements("stripe")]
    assert books == [("charge", 25_000), ("refund", 5000)]


@pytest.mark.slow
def test_the_python_example_gives_one_link_however_often_it_runs(stack):
    (example,) = [code for code in blocks("docs/integrating.md", "python") if "httpx" in code]
    (link,) = {run(stack, sys.executable, "-c", example).strip() for _ in range(2)}
    with Sandbox(stack.providers_url) as sandbox:
        assert [row["url"] for row in sandbox.links("wave")] == [link]


def test_the_french_quickstart_has_the_same_commands():
    english, french = (blocks(page, "sh") for page in ("README.md", "README.fr.md"))
    assert re.sub(r"(?m)^#.*", "", *french) == re.sub(r"(?m)^#.*", "", *english)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in (t.partition("#") for t in re.findall(r"\]\(([^):]+)\)", text(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_runbook_has_an_entry_for_each_alert_and_each_kind_of_case():
    alerts = [f"`{name}`" for name in re.findall(r"alert: (\w+)", text("docs/alerts.yml"))]
    cases = [f"### {label}\n" for label in Case.Kind.labels]
    assert alerts
    assert [entry for entry in alerts + cases if entry not in text("docs/runbook.md")] == []
