"""Partitions give the rows that one process gives, lazily and on a real Dask cluster."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

from pivotlink import Decision, Linker, PivotlinkError  # noqa: E402
from pivotlink.alignment import runtime  # noqa: E402
from pivotlink.batch.partitions import linker as partition_linker  # noqa: E402
from pivotlink.batch.partitions.output import claimed  # noqa: E402
from pivotlink.batch.tables import linking, sampling  # noqa: E402
from pivotlink.textio.errors import EngineError  # noqa: E402

TOWNS = "fr\tParis\tFrance", "tx\tParis\tUSA", "no\tOslo\tNorway", "it\tRome\tItaly"
ROWS = pd.DataFrame(
    {
        "town": ["Paris", "Oslo", None, "Paris", "Roma", "Oslo"],
        "country": ["USA", "Norway", "Peru", "France", "Italy", None],
    }
)
IDS = ["tx", "no", "", "fr", "it", "no"]


@pytest.fixture
def towns(build):
    return build(*TOWNS, header="id\tlabel\tcountry")


@pytest.fixture(scope="module")
def scheduler():
    own = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    own["dashboard_address"] = "127.0.0.1:0"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "_cores", runtime.cores())  # the workers limit it
        with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **own) as cluster:
            yield cluster.scheduler_address


@pytest.fixture
def job(run, scheduler, towns):
    def link(*more, source="in", output="out"):
        places = "--input", source, "--output", output, "--index", towns.where
        return run("link", "--column", "town", "--scheduler", scheduler, *places, *more)

    Path("in").mkdir()
    return link


def ids(frame):
    return frame["pivotlink_id"].fillna("").tolist()


def written(folder="out"):
    return {path.name: path.stat().st_ino for path in sorted(Path(folder).glob("*.csv"))}


def read_parts():
    return pd.concat([pd.read_csv(Path("out", name)) for name in written()], ignore_index=True)


def test_a_dask_frame_stays_lazy_and_gives_the_same_rows(towns):
    read = []
    frame = dd.from_map(
        lambda at: read.append(at) or ROWS[at : at + 2], [0, 2, 6, 4], meta=ROWS[:0]
    )
    linked = towns.link_table(frame, "town", add="country")
    with pytest.raises(PivotlinkError, match="no column is named 'city'"):
        towns.link_table(frame, "city")
    with pytest.raises(PivotlinkError, match="threshold goes from"):
        towns.link_table(frame, "town", threshold=2)
    assert read == []
    computed = linked.compute(scheduler="sync")
    assert ids(computed) == IDS
    assert sorted(read) == [0, 0, 2, 2, 4, 4, 6, 6]  # and none waited in memory between the two
    assert computed.dtypes.to_dict() == linked.dtypes.to_dict()
    expected = towns.link_table(ROWS, "town", add="country")
    pd.testing.assert_frame_equal(computed, expected, check_dtype=False)


def test_a_columns_kind_and_context_are_found_once_for_all_partitions(
    sample, scheduler, run, monkeypatch
):
    monkeypatch.setattr(linking, "LARGE_CATALOGUE", 0)
    monkeypatch.setattr(sampling, "SAMPLE_NAMES", 5)
    names = ["Finland", "Sweden", "Norway", "France", "Germany", "Japan", "Georgia"]
    table = pd.DataFrame({"name": names, "note": ["a member"] * 6 + ["7"]})
    expected = sample.link_table(table, "name")
    assert not expected[6:].equals(sample.link_table(table[6:], "name"))

    lazy = sample.link_table(dd.from_pandas(table, chunksize=3), "name")
    with distributed.Client(scheduler):
        pd.testing.assert_frame_equal(lazy.compute(), expected, check_dtype=False)
    table.to_parquet("in.parquet", row_group_size=2)
    on_cluster = "--scheduler", scheduler, "--partition-rows", 3
    run("link", "--input", "in.parquet", "--column", "name", "--output", "out", *on_cluster)
    pd.testing.assert_frame_equal(pd.read_parquet("out"), expected, check_dtype=False)


def test_a_table_linker_keeps_to_its_version_wherever_it_is_opened(towns):
    towns.decide(Decision("Oslo", "it"))
    link = towns.table_linker(ROWS, "town")
    assert (link.columns["pivotlink_id"], link.columns["pivotlink_confidence"]) == (
        "string",
        "double",
    )
    towns.decide(withdraw="Oslo")
    assert ids(pickle.loads(pickle.dumps(link))(ROWS[:2])) == ["tx", "it"]
    with pytest.raises(PivotlinkError, match="columns are not those"):
        link(ROWS[["town"]])

    late = pickle.dumps(Linker.open(towns.where).table_linker(ROWS, "town"))
    towns.update(pd.DataFrame({"id": ["se"], "label": ["Lund"]}))
    with pytest.raises(PivotlinkError, match="updated during this job"):
        pickle.loads(late)(ROWS)


def test_a_partition_that_the_server_fails_is_linked_again(towns, monkeypatch):
    link, real, failures = towns.table_linker(ROWS, "town"), Linker.link_names, [1, 2]

    def failing(*arguments, **options):
        if failures:
            raise EngineError(f"shard {failures.pop()} failed")
        return real(*arguments, **options)

    monkeypatch.setattr(partition_linker, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(Linker, "link_names", failing)
    assert ids(link(ROWS)) == IDS
    failures += [1, 2, 3]
    with pytest.raises(EngineError, match="shard 1 failed"):
        link(ROWS)


def test_a_rerun_links_only_what_is_missing_changed_or_decided(job, towns):
    ROWS[:4].to_csv("in/part.9.csv", index=False)
    ROWS[4:].to_csv("in/part.10.csv.gz", index=False)
    Path("in/_SUCCESS").touch()

    def rerun():
        before = written()
        for name in before:  # no file's number can then be given out again
            Path(f"{name}{before[name]}.kept").unlink(missing_ok=True)
            Path(f"{name}{before[name]}.kept").hardlink_to(Path("out", name))
        result = job("--partition-rows", 2)
        assert (result.exit_code, Path("out/_SUCCESS").exists()) == (0, True), result.output
        return [name for name, number in written().items() if before.get(name) != number]

    last, first, second = "part.10-00000.csv", "part.9-00000.csv", "part.9-00001.csv"
    assert rerun() == [last, first, second]
    assert ids(read_parts()) == IDS[4:] + IDS[:4]
    assert rerun() == []
    Path("out", second).unlink()
    assert rerun() == [second]
    towns.decide(Decision("roma", None))
    assert rerun() == [last]
    ROWS[:1].to_csv("in/part.9.csv", index=False)
    assert rerun() == [first]
    assert ids(read_parts()) == ["", "no", "tx"]

    before = written()
    assert "differs in --threshold" in job("--partition-rows", 2, "--threshold", 0.9).output
    assert "which had part.10.csv.gz" in job("--partition-rows", 2, source="in/*.csv").output
    towns.update(pd.DataFrame({"id": ["se"], "label": ["Lund"]}))
    assert "differs in the index's build or update" in job("--partition-rows", 2).output
    assert written() == before


def test_folders_that_name_a_value_are_compared_and_kept(job):
    ROWS.assign(n=range(6)).to_parquet("in", partition_cols=["country"], index=False)
    result = job()
    assert "5 row(s) linked" in result.output
    parts = [pd.read_parquet(path) for path in Path("out").glob("country=*/*.parquet")]
    linked = pd.concat(parts).sort_values("n")
    assert (ids(linked), "country" in linked) == (IDS, False)


def test_faults_name_their_file_and_line(job):
    Path("in/a.csv").write_text("town\n" + "Oslo\n" * 60 + "x" * 1001 + "\nRome\n")
    Path("in/b.csv").write_text('town\nOslo\n"Rome\n')
    assert "b.csv, line 3: a cell opens with a quote" in job().output
    Path("in/b.csv").write_text("town,size\nOslo,1\n")
    assert "b.csv: its columns are not the others'" in job().output
    assert written() == {}
    result = job("--partition-rows", 55, source="in/a.*")
    assert (result.exit_code, "a.csv, line 62: a mention may have" in result.output) == (1, True)
    assert ids(read_parts()) == ["no"] * 60 + ["", "it"]


def test_no_other_files_and_no_other_job_are_written_over(job, run):
    assert "found no .csv" in job().output
    ROWS.to_csv("in/a.csv")
    Path("notes").mkdir()
    Path("notes/a-00000.csv").write_text("mine")
    assert "holds other files" in job(output="notes").output
    assert "cannot be a folder" in job(output="notes/a-00000.csv").output
    with claimed(Path("out")):
        assert "another pivotlink is writing" in job().output
    alone = "link", "--input", "in", "--column", "town", "--scheduler"
    assert "takes an address" in run(*alone, "", "--output", "out").output
    assert (
        "cannot reach a Dask scheduler" in run(*alone, "tpc://127.0.0.1:1", "--output", "o").output
    )
    assert "needs --output" in run(*alone, "tcp://127.0.0.1:1").output
