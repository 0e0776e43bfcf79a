"""`report`'s filters, sorting and mistakes in its options."""

import pytest
from recordings import Recording


@pytest.fixture(autouse=True)
def job(tmp_path):
    """Every kernel lasts a different power of two, so a sum says which ones were kept."""
    rec = Recording(tmp_path / "warpsight.data")
    one = rec.stream(rank=0, pid=500, program="python train.py", start=1000)
    one.kernel("_Z4gemmPf", 1000, 1001, region=("step", "layer0", "attention"))
    one.kernel("softmax", 2000, 2002, region=("step", "layer1", "attention"))
    one.kernel("softmax", 3000, 3004, region="step")
    one.copy("HtoD", 3500, 3600, region="load")
    one.call("cudaLaunchKernel", 1000, 1010, region="step")
    two = rec.stream(rank=1, pid=500, host="node1", program="serve")
    two.kernel("_Z4gemmPf", 4000, 4008, device=two.device(uuid="GPU-abc123", name="Other GPU"))
    two.kernel("untimed", 0, 0)
    rec.write()


@pytest.mark.parametrize(
    ("options", "kernel_ns", "copies"),
    [
        ("--process 500", 15, 1),
        ("--process rank:1", 8, 0),
        ("--process node0", 7, 1),
        ("--process node1:500", 8, 0),
        ("--process train", 7, 1),
        ("--device 0", 7, 1),
        ("--device GPU-abc", 8, 0),
        ("--device other --device 0", 15, 1),
        ("--region step", 7, 0),
        ("--region attention", 3, 0),
        ("--region step/layer1", 2, 0),
        ("--region layer* --region load", 3, 1),
        ("--name GEMM(float*)", 9, 0),
        ("--name _Z4gemmPf", 9, 0),
        ("--name s*x", 6, 0),
        ("--name htod", 0, 1),
        ("--name gemm --region step", 1, 0),
        ("--from 1ns", 14, 1),
        ("--to 1us", 1, 0),
        ("--from 1001ns --to 2001ns", 6, 0),
    ],
)
def test_filter(warpsight, options, kernel_ns, copies):
    summary = warpsight.summary(*options.split())
    assert (summary["kernel_ns"], summary["copies"]) == (kernel_ns, copies)


def test_a_time_filter_cuts_busy_time_and_leaves_out_the_untimed(warpsight):
    summary = warpsight.summary("--from", "1001ns", "--to", "2001ns")
    assert (summary["busy_ns"], summary["span_ns"], summary["untimed"]) == (2, 1000, 0)


def test_filtered_out_work_is_not_idleness(warpsight):
    assert [row["idle_ns"] for row in warpsight.table("devices", "--name", "softmax")] == [None]


def test_a_region_filter_applies_to_calls_and_hides_parents(warpsight):
    assert len(warpsight.table("calls", "--region", "step")) == 1
    assert warpsight.table("calls", "--region", "load") == []
    paths = [row["path"] for row in warpsight.table("regions", "--region", "layer1")]
    assert paths == ["step/layer1", "step/layer1/attention"]


def test_filters_that_match_nothing_together_say_so(warpsight):
    options = ("report", "--name", "softmax", "--device", 1)
    assert "No GPU work matches the filters" in warpsight.run(*options).stdout
    assert "No kernels match the filters" in warpsight.run(*options, "--table", "kernels").stdout
    done = warpsight.run(*options, "--table", "kernels", "--format", "json")
    assert done.stdout == "[]\n"
    assert "no kernels match the filters" in done.stderr


@pytest.mark.parametrize(
    ("options", "status", "hint"),
    [
        ("--table kernel", 2, "summary, kernels, copies"),
        ("--format xml", 2, "text, json, csv"),
        ("--format csv", 2, "--table"),
        ("--table regions --sort p99", 2, "path, gpu_ns"),
        ("--sort count:up", 2, "asc, desc"),
        ("--limit 0", 2, "from 1"),
        ("--limit -3", 2, "from 1"),
        ("--from 5", 2, "1.5s"),
        ("--from 2s --to 1s", 2, "later"),
        ("--name=", 2, "needs a value"),
        ("--regoin step", 2, "--help"),
        ("--from 1h", 1, "the recording is 3.01 us long"),
        ("--device 2", 1, "GPU 1 (Other GPU on node1)"),
        ("--process 1", 1, "serve (rank 1, pid 500 on node1)"),
        ("--region atention", 1, "step/layer0/attention"),
        ("--name conv", 1, "--table kernels"),
        ("-i missing", 1, "missing"),
    ],
)
def test_a_mistake_gets_one_line_with_the_fix(warpsight, options, status, hint):
    done = warpsight.run("report", *options.split(), status=status)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert hint in line


@pytest.mark.parametrize(
    ("sort", "initials"),
    [("total", "gsu"), ("total_ns:asc", "sgu"), ("min", "sgu"), ("min:asc", "gsu"), ("name:desc", "usg")],
)
def test_sort_puts_nulls_last_and_comes_before_the_limit(warpsight, sort, initials):
    assert "".join(row["name"][0] for row in warpsight.table("kernels", "--sort", sort)) == initials
    assert [row["name"][0] for row in warpsight.table("kernels", "--sort", sort, "--limit", 1)] == [initials[0]]
