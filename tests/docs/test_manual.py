"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from tests.support import skep

PAGES = sorted([*skep.ROOT.glob("*.md"), *skep.ROOT.glob("docs/*.md"), skep.ROOT / "tests/README.md"])
VISITS = """create table visits as
    select 1 id, 7 user_id, 7 uid, 'bj' city, 'ios' os, 10 seen_at union all select 2, 7, 7, 'bj', 'ios', 20;"""


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (skep.ROOT / page).read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    """A server with the table that `make run` loads."""
    with skep.Server(tmp_path_factory.mktemp("flights"), cwd=skep.ROOT) as server:
        load = (skep.SAMPLES / "flights.hql").read_text().split("\n\n")[0]
        assert skep.run("sql", "-u", server.url, "-e", load).returncode == 0
        yield server


def test_the_readme_shows_what_its_cube_prints(flights):
    command, printed = re.fullmatch(r'\$ build/skep (.*")\n(.*)', example("README.md", "console"), re.DOTALL).groups()
    assert skep.run(*shlex.split(command.replace("10000", str(flights.port)))).stdout == printed


def test_the_python_clients_connect(flights):
    names = {}
    exec(example("docs/clients.md", "python").replace("10000", str(flights.port)), names)
    assert skep.rows(names["cursor"], "select count(*) from flights") == [(336776,)]


@pytest.mark.parametrize(
    ("page", "style"), [("docs/cube.md", "table"), ("docs/planner.md", "hive"), ("docs/runtime-filters.md", "hive")]
)
def test_a_script_prints_what_its_page_shows(embedded, page, style):
    assert embedded(example(page, "sql"), "--outputformat", style).stdout == example(page, "text")


def test_the_statement_for_spark_is_planned(embedded):
    script = example("docs/spark.md", "sql").replace("create table", "explain create table")
    assert "Spark is sent:" in embedded(VISITS + script).stdout


def test_the_dedup(embedded):
    latest = "create table latest (id int, user_id int, seen_at int);"
    assert embedded(VISITS + latest + example("docs/dedup.md", "sql") + "select * from latest").stdout == "2\t7\t20\n"


def test_the_copy_to_parquet(embedded, tmp_path):
    folder = skep.literal(tmp_path / "events")
    script = example("docs/columnar.md", "sql").replace("'/data/events'", folder)
    fill = f"insert overwrite directory {folder} stored as orc select 1L, array('a');"
    assert embedded(fill + script + "select * from copy").stdout == '1\t["a"]\n'


def test_compressed_output(embedded):
    script = example("docs/text.md", "sql") + "create table t as select 1; select input__file__name from t"
    assert embedded(script).stdout.endswith(".gz\n")


@pytest.mark.parametrize("page", ["docs/operations.md", "docs/settings.md"])
def test_config_files_are_accepted(embedded, tmp_path, page):
    (tmp_path / "skep.json").write_text(example(page, "json"))
    done = embedded("select 1", "--config", tmp_path / "skep.json", "-S")
    assert (done.stdout, done.stderr) == ("1\n", "")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)
