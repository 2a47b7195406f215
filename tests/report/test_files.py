"""The command, and the files that it writes."""

import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from factories import benchive, make_device, make_run
from markdown_it import MarkdownIt
from report.machines import HOSTILE, gpu, hostile_run

from benchive.queries.report import write_report


def test_markdown_links_a_drawn_image_for_each_chart_of_the_page(machine, tmp_path):
    for name in ("my report.md", "my report.html"):
        assert benchive("report", "-o", tmp_path / name, "--archive", machine.location).status == 0
    text = (tmp_path / "my report.md").read_text("utf-8")
    page = (tmp_path / "my report.html").read_text("utf-8")
    links = re.findall(r"^!\[.*\]\((\S+)\)$", text, re.MULTILINE)
    assert len(links) == page.count("<figure>") > 10
    assert re.findall(r"^## (.*)", text, re.MULTILINE) == re.findall(r"(?m)^<h2>(.*)</h2>", page)
    drawn = [ElementTree.parse(tmp_path / unquote(link)).getroot().itertext() for link in links]
    assert {"60.00 TFLOP/s", "L1 32 KiB"} <= {words for image in drawn for words in image}


def test_a_shorter_report_leaves_no_old_chart_and_no_other_file_is_touched(archive, tmp_path):
    folder = tmp_path / "out-charts"
    folder.mkdir()
    for name in ("chart-77.svg", "chart-10-mine.svg"):
        (folder / name).write_text("old")
    archive.add(make_run())
    write_report(archive, tmp_path / "out.md")
    assert {f.name for f in folder.iterdir() if f.read_text("utf-8") == "old"} == {
        "chart-10-mine.svg"
    }


def test_text_from_records_stays_text_in_markdown_and_its_images(archive, tmp_path):
    archive.add(hostile_run())
    write_report(archive, tmp_path / "out.md")
    tokens = (
        MarkdownIt("commonmark").enable("table").parse((tmp_path / "out.md").read_text("utf-8"))
    )
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_block", "html_inline", "link_open"} & {t.type for t in tokens + inline}
    assert all(t.attrs["src"].startswith("out-charts/") for t in inline if t.type == "image")
    assert any(HOSTILE in token.content for token in inline)
    assert "{{" not in (tmp_path / "out.md").read_text("utf-8")
    images = [ElementTree.parse(file) for file in (tmp_path / "out-charts").iterdir()]
    tags = {element.tag.partition("}")[2] for image in images for element in image.iter()}
    assert "text" in tags
    assert not tags & {"script", "img", "image", "a"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "old.pdf"], "must end in .html or .md"),
        (["-o", "old.html", "model=H1OO"], "H100"),
        (["-o", "old.html", "--archive", "nowhere"], "no runs"),
        (["-o", "old.html/in.html"], "Cannot write"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(machine, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("old.html").write_text("old")
    outcome = benchive("--archive", machine.location, "report", *arguments)
    assert (outcome.status, Path("old.html").read_text()) == (2, "old")
    assert cause in outcome.stderr


def test_selectors_with_nothing_in_common_still_give_a_report(archive, tmp_path):
    archive.add(make_run(make_device(gpu().results[-1])))
    archive.add(make_run())
    write_report(archive, tmp_path / "out.html", ["latest~1", "latest"])
    assert "have no case in common" in (tmp_path / "out.html").read_text("utf-8")


def test_a_dataset_carries_a_report_without_the_labels_that_it_drops(archive, tmp_path):
    tags = {"owner": "hush-hush", "rack": "r17"}
    archive.add(make_run(machine_name="hidden-node", tags=tags))
    options = ["--drop-names", "--drop-tag", "owner", "--title", "Our H100", "--yes"]
    outcome = benchive("publish", tmp_path / "set", *options, "--archive", archive.location)
    assert outcome.status == 0, outcome.stderr
    page = (tmp_path / "set" / "index.html").read_text("utf-8")
    assert "<h1>Our H100</h1>" in page
    assert "rack=r17" in page
    assert not any(word in page for word in ("hidden-node", "hush-hush", str(tmp_path)))
    assert "index.html" in (tmp_path / "set" / "SHA256SUMS").read_text()
