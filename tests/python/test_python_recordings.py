"""Recording from Python, and reading the tables with and without Arrow libraries."""

import json
import os
from pathlib import Path

import pytest
from fake_machine import COMMAND, ROOT, STREAM, US, environment, in_forked_child, on_fake_gpu, run, run_body

import warpsight

STORED = ROOT / "tests" / "cli" / "format-1.wsg"


def launch(gpu, region, length=US):
    with warpsight.region(region):
        gpu.kernel(f"{region}_kernel", length, STREAM)


def kernels_by_region(path):
    return {row["path"]: row["kernels"] for row in warpsight.open(path).table("regions") if row["kernels"]}


@on_fake_gpu
def test_a_recorder_pauses_resumes_and_is_finished_by_an_exception(gpu):
    def child():
        pytest.raises(warpsight.ForkedError, recorder.pause)
        recorder.stop()

    with pytest.raises(KeyError), warpsight.record(Path("run-%p"), paused=True) as recorder:
        launch(gpu, "early")
        recorder.resume()
        launch(gpu, "first")
        recorder.pause()
        launch(gpu, "paused")
        in_forked_child(child)
        recorder.resume()
        launch(gpu, "second")
        raise KeyError
    launch(gpu, "late")
    recorder.stop()
    assert recorder.path == Path(f"run-{os.getpid()}").absolute()
    assert kernels_by_region(recorder.path) == {"first": 1, "second": 1}
    assert warpsight.open(recorder.path).complete
    with pytest.raises(ValueError, match="has ended"):
        recorder.resume()
    Path("file").write_text("kept")
    with pytest.raises(warpsight.Error, match="file"):
        warpsight.record("file")


def use_everything(gpu):
    launch(gpu, "outside")
    warpsight.record("never-stopped")
    with warpsight.NodeTimer() as timer:
        assert len(warpsight.measure(launch, gpu, "inside", 5 * US)[1]) == 1
        assert list(timer.drain_annotated(flush=True)) == ["inside"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    run_body(folder, use_everything, COMMAND, "record", "--")
    return folder / "warpsight.data"


def test_all_observers_run_at_once_under_the_command(recorded):
    assert kernels_by_region(recorded) == {"outside": 1, "inside": 1}
    assert kernels_by_region(recorded.parent / "never-stopped") == {"inside": 1}


def record_into_the_commands_folder(gpu):
    with pytest.raises(warpsight.Error, match="name another folder") as refusal:
        warpsight.record()
    assert not isinstance(refusal.value, warpsight.CuptiBusyError)
    launch(gpu, "once")
    gpu.synchronize()


def test_the_commands_own_folder_is_refused_so_nothing_counts_twice(tmp_path):
    run_body(tmp_path, record_into_the_commands_folder, COMMAND, "record", "--")
    assert kernels_by_region(tmp_path / "warpsight.data") == {"once": 1}


def reported(path, table):
    """Integers stop at the top of int64, as they do in Arrow."""
    arguments = "report", "-i", path, "--table", table, "--format", "json"
    printed = run(ROOT, COMMAND, *arguments, env=environment(gpu=False)).stdout
    return json.loads(printed, parse_int=lambda digits: min(int(digits), 2**63 - 1))


def test_rows_are_those_of_the_report_and_of_pyarrow(recorded):
    pyarrow = pytest.importorskip("pyarrow")
    assert {"summary", "kernels", "regions"} <= set(warpsight.tables())
    for path in STORED, recorded:
        for name in warpsight.tables():
            table = warpsight.open(path).table(name)
            assert table.rows() == pyarrow.table(table).to_pylist() == pyarrow.record_batch(table).to_pylist()
            assert table.rows() == [pytest.approx(row, abs=0.01) for row in reported(path, name)]
            assert (pyarrow.schema(table).names, len(table)) == (list(table.columns()), len(table.rows()))


READERS = {
    "pyarrow": lambda pyarrow, table: pyarrow.RecordBatchReader.from_stream(table).read_all().to_pydict(),
    "pandas": lambda pandas, table: getattr(pandas.DataFrame, "from_arrow", pandas.DataFrame)(table).to_dict("list"),
    "polars": lambda polars, table: polars.DataFrame(table).to_dict(as_series=False),
    "duckdb": lambda duckdb, kernels: duckdb.sql("select name, total_ns from kernels").fetchnumpy(),
}


@pytest.mark.parametrize("library", READERS)
def test_data_frame_libraries_take_a_table_directly(recorded, library):
    with warpsight.open(recorded) as recording:
        table = recording.table("kernels")
    for _ in range(2):
        columns = READERS[library](pytest.importorskip(library), table)
        assert list(columns["name"]) == ["inside_kernel", "outside_kernel"]
        assert list(columns["total_ns"]) == [5 * US, US]


def test_a_capsule_outlives_its_table_and_an_unused_one_is_released(recorded):
    pyarrow = pytest.importorskip("pyarrow")
    from warpsight._arrow import capsules

    recording = warpsight.open(recorded)
    capsule = recording.table("kernels").__arrow_c_stream__()
    for _ in range(100):
        recording.table("kernels").__arrow_c_array__()
    capsules.sweep()
    assert len(capsules._held) == 1
    assert pyarrow.RecordBatchReader._import_from_c_capsule(capsule).read_all().num_rows == 2


def test_filters_and_their_errors(recorded):
    recording = warpsight.open(recorded)

    def names(**options):
        return recording.table("kernels", **options).columns()["name"]

    assert names(region="outside") == names(name="outs*") == names(sort="total_ns:asc", limit=1) == ["outside_kernel"]
    assert len(names(region=["outside", "inside"], device=0, process="python", to_ns=10**12)) == 2
    assert names(from_ns=1, to_ns=2) == []
    with pytest.raises(warpsight.Error, match="summary"):
        recording.table("kernel_times")
    with pytest.raises(warpsight.Error, match="nowhere"):
        names(region="nowhere")
    for options in {"region": []}, {"name": ""}, {"from_ns": 5, "to_ns": 5}, {"limit": 0}:
        pytest.raises(ValueError, names, **options)
    with pytest.raises(warpsight.Error, match="missing"):
        warpsight.open(recorded / "missing")


def test_a_cut_recording_says_so(recorded, tmp_path):
    stream = max(recorded.glob("*.wsg"), key=lambda path: path.stat().st_size)
    (tmp_path / "cut.wsg").write_bytes(stream.read_bytes()[:-10])
    cut = warpsight.open(tmp_path / "cut.wsg")
    assert not cut.complete and cut.warnings
