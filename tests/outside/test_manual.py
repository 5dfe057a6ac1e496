"""The manual against the program: nothing is missing from the reference, and nothing in it is made up."""

import json
import re
import shlex
import subprocess

import pytest

from beamline import get
from conftest import BRAGGD, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / f"docs/{name}.md").read_text()


def help_of(*command):
    return subprocess.run([BRAGGD, *command, "--help"], capture_output=True, text=True, check=True).stdout


def options_of(*command):
    return set(re.findall(r"^  (--[a-z-]+)", help_of(*command), re.M))


def rows(text):
    """The cells of every table's rows."""
    return [re.split(r"(?<!\\)\|", line)[1:-1] for line in text.splitlines() if line.startswith("|")]


def in_first_column(pattern, text):
    return {name for row in rows(text) for name in re.findall(pattern, row[0])}


COMMANDS = re.findall(r"^  ([a-z]+) ", help_of(), re.M)


def test_the_reference_lists_every_command():
    assert "serve" in COMMANDS and in_first_column(r"`braggd ([a-z]+)", page("running")) == set(COMMANDS)
    assert all(f"`braggd {option}`" in page("running") for option in options_of())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_lists_exactly_a_commands_options(command):
    """Each of its sections opens with the commands that take its options."""
    listed = set()
    for section in page("configuration").split("\n## ")[1:]:
        if f"`{command}`" in re.search(r"^For .*", section, re.M)[0]:
            listed |= in_first_column(r"`(--[a-z-]+)", section)
    assert listed == options_of(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_an_example_of_its_own_options(command):
    example = shlex.split(re.search(r"^Example: (.*)", help_of(command), re.M)[1])
    assert example[:2] == ["braggd", command]
    assert {word for word in example if word.startswith("--")} <= options_of(command)


def test_the_reference_and_the_schema_list_exactly_the_routes():
    source = "".join(path.read_text() for path in ROOT.glob("daemon/http/*.cpp")).replace(".remove(", ".delete(")
    routes = {(method.upper(), path) for method, path in re.findall(r'\b(get|put|delete)\(\s*"(/[^"]*)"', source)}
    assert ("GET", "/metrics") in routes and in_first_column(r"`(GET|PUT|DELETE) ([^`?]+)", page("http")) == routes
    paths = json.loads((ROOT / "daemon/web/openapi.json").read_text())["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path] if method != "parameters"}
    assert described == routes - {("GET", "/web/{file}")}


def test_the_reference_lists_exactly_the_metrics(beamline):
    daemon = beamline.serve()
    beamline.collect(1)
    relay = beamline.launch("relay", "--source", "inproc://a", "--forward", "inproc://b", "--tee", "inproc://c")
    served = set(re.findall(r"^# TYPE (\w+)", get(daemon, "/metrics")[1] + get(relay, "/metrics")[1], re.M))
    assert in_first_column(r"`(braggd_\w+)`", page("metrics")) == served


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_uses_only_commands_and_options_that_exist(path):
    typed = r"(?:^    |`)(?:\S+ )*?(?:\S*/)?braggd (?!braggd)([a-z]+)([^`#|\n]*)"
    for command, rest in re.findall(typed, path.read_text(), re.M):
        assert command in COMMANDS
        assert set(re.findall(r"(?<!=)--[a-z-]+", rest)) <= options_of(command), rest


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_pages_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / name if name else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_leads_to_every_page():
    links = PAGES[0].read_text() + (ROOT / "docs/methods.md").read_text().replace("](methods-", "](docs/methods-")
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in links] == []
