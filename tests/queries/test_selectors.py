import pytest
from factories import make_device, make_result, make_run
from hypothesis import given
from hypothesis import strategies as st

from benchive.archive import Archive
from benchive.queries.selectors import select, select_run
from benchive.schema.errors import BenchiveError

OLD, MIDDLE, NEW = "abc1" + "0" * 12, "abc2" + "0" * 12, "0" * 16


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    archive = Archive(tmp_path_factory.mktemp("selectors"))
    noisy = make_result(flags=("busy", "noisy"), variant={"width": "4"}, threads=8)
    pocl = [make_device(vendor="amd", driver_version=version) for version in ("6.0", "7.1")]
    archive.add(make_run(run_id=OLD, tags={"Rack": "3", "note": "it's 50%, or so"}))
    archive.add(make_run(make_device(noisy), run_id=MIDDLE, machine_name="node_1"))
    archive.add(make_run(*pocl, run_id=NEW, machine_name="nodeX1", started_at=None))
    return archive


@pytest.mark.parametrize(
    ("text", "run_ids", "results"),
    [
        ("ABC1", [OLD], 2),
        ("latest", [NEW], 4),
        ("latest~2", [OLD], 2),
        ("vendor=NVIDIA", [OLD, MIDDLE], 3),
        ("latest,driver_version=6.*", [NEW], 2),
        ("vendor=nvidia, latest", [MIDDLE], 1),
        ("latest~1,vendor=nvidia", [OLD], 2),
        ("abc1,benchmark=memory.*", [OLD], 1),
        ("tag.rack=3", [OLD], 2),
        ("tag.note=it's 50%, or so", [OLD], 2),
        ("machine_name=node_?", [MIDDLE], 1),
        ("machine_name=", [OLD], 2),
        ("param.level=dram,params.dtype=f32", [OLD, NEW], 3),
        ("variant.width=4,threads=8,verified=true", [MIDDLE], 1),
        ("started_at=2026,vendor=nvidia", [OLD, MIDDLE], 3),
        ("flags=noisy", [MIDDLE], 1),
        ("driver_version=6.0,driver_version=7.1", [NEW], 4),
    ],
)
def test_a_selector_names_runs_and_results(archive, text, run_ids, results):
    chosen = select(archive, text)
    assert chosen.run_ids == run_ids
    query = f"SELECT count(*) FROM results WHERE {chosen.where}"
    assert archive.sql(query, chosen.params).fetchall() == [(results,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lastest", "Did you mean latest"),
        ("h100", "Did you mean model=H100"),
        ("triad", "Did you mean benchmark=memory.triad"),
        ("vendor=amd backend=cuda", "put commas"),
        ("vendr=amd", "Did you mean vendor"),
        ("dtype=f32", "params.dtype"),
        ("vendor=nvida", "Did you mean nvidia"),
        ("tag.rak=3", "Did you mean Rack"),
        ("flags=noisey", "Did you mean noisy"),
        ("params=f32", "needs a key"),
        ("abc", "2 runs begin with abc"),
        ("ffff", "No run matches"),
        ("latest~3", "too far"),
        ("latest,abc1", "more than one run"),
        ("vendor=amd,tag.rack=3", "none matches them all"),
        ("vendor=nvidia", "matches 2 runs"),
        ("vendor=x' OR true --", "No vendor matches"),
    ],
)
def test_a_bad_selector_says_what_is_wrong(archive, text, message):
    with pytest.raises(BenchiveError, match=message):
        select_run(archive, text)


def test_two_selections_share_a_query(archive):
    a, b = select(archive, "vendor=amd"), select(archive, "vendor=nvidia")
    query = f"SELECT count_if({a.where}), count_if({b.where}) FROM results"
    assert archive.sql(query, a.params | b.params).fetchall() == [(4, 3)]


def test_an_empty_archive_says_how_to_begin(tmp_path):
    with pytest.raises(BenchiveError, match="benchive collect"):
        select(Archive(tmp_path), "latest")


@given(st.sampled_from(["", "model=", "flags=", "tag.", "metrics.x="]), st.text("=,*?%_\\'\"$a ~"))
def test_any_text_gives_runs_or_an_explanation(archive, start, rest):
    try:
        assert select(archive, start + rest).run_ids
    except BenchiveError as error:
        assert error.__cause__ is None
