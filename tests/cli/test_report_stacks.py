"""The tables `stacks` and `operators`, on recordings with known launches."""

import json

import pytest
from recordings import Flag, Recording

SITE = "/venv/lib/python3.12/site-packages/"
LIBTORCH = ("native", SITE + "torch/lib/libtorch_cuda.so", "ab12", 0x1234)
TORCH = [(SITE + "torch/nn/modules/linear.py", "Linear.forward", 130), LIBTORCH]
MAIN = ("/job/train.py", "main", 40)
VLLM = (SITE + "vllm/layer.py", "forward", 7)
INDUCTOR = "/cache/cm/ccmt3hnlsmfkw473rscnqkfmcewoml66rjrsyb2qaimpbaqssyj5.py"
COMPILED = [(INDUCTOR, "Runner.call", 410), TORCH[0], ("<string>", "launcher", 5), LIBTORCH]
DASH_C = ("<string>", "<module>", 1)
CHILDREN = "/usr/lib/python3.12/multiprocessing/"


def at(line, function="step", file="/job/train.py", outer=(MAIN,)):
    return [*outer, (file, function, line), *TORCH]


class Launches:
    """Kernels one after another."""

    def __init__(self, folder, **facts):
        self.recording = Recording(folder)
        self.stream = self.recording.stream(**({"stacks": 1} | facts))
        self.now = 1000

    def add(self, count=1, name="gemm", ns=1000, **columns):
        for _ in range(count):
            self.stream.kernel(name, self.now, self.now + ns, **columns)
            self.now += ns + 10
        return self

    def write(self):
        return self.recording.write()


def picked(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_lines_get_the_time_of_what_they_launched_eager_and_captured(warpsight, tmp_path):
    run = Launches(tmp_path / "r").add(20, stack=at(12)).add(10, stack=at(12), graph=1, node=1)
    run.add(10, stack=at(13)).add(2, "other").stream.copy("HtoD", 10**6, 10**6 + 500, stack=at(13))
    rows = warpsight.table("stacks", run.write())
    assert picked(rows, "place", "file", "line", "function", "kernels", "copies_and_memsets", "gpu_ns") == [
        ("train.py:12", "/job/train.py", 12, "step", 30, 0, 30_000),
        ("train.py:13", "/job/train.py", 13, "step", 10, 1, 10_500),
        ("(no stack)", None, None, None, 2, 0, 2000),
    ]
    assert picked(rows, "top_kernel", "estimated") == [("gemm", False), ("gemm", False), ("other", False)]
    whole = "main (train.py:40); step (train.py:12); Linear.forward (linear.py:130); libtorch_cuda.so+0x1234"
    assert rows[0]["stack"] == whole
    assert picked(warpsight.table("stacks", run.write(), "--name", "other"), "place") == [("(no stack)",)]


@pytest.mark.parametrize(
    ("frames", "place"),
    [
        ([MAIN, ("/usr/lib/python3.12/contextlib.py", "inner", 81), *TORCH], "train.py:40"),
        ([MAIN, ("/tmp/torchinductor_me/ab/cab.py", "call", 9), *TORCH], "train.py:40"),
        ([MAIN, VLLM, *TORCH], "train.py:40"),
        ([("/venv/bin/vllm", "<module>", 8), VLLM, *TORCH], "layer.py:7"),
        ([("<string>", "<module>", 2), *TORCH], "<string>:2"),
        ([DASH_C, TORCH[0], ("<string>", "Net.forward", 6), *TORCH], "<string>:6"),
        ([MAIN, ("<string>", "__create_fn__.<locals>.__init__", 9), *TORCH], "train.py:40"),
        ([MAIN, *COMPILED], "train.py:40"),
        ([VLLM, *COMPILED], "layer.py:7"),
        ([TORCH[0], *COMPILED], "ccmt3hnl….py:410"),
        ([DASH_C, (CHILDREN + "spawn.py", "spawn_main", 122), VLLM, *TORCH], "layer.py:7"),
        ([DASH_C, (CHILDREN + "forkserver.py", "_serve_one", 313), VLLM, *TORCH], "layer.py:7"),
        ([MAIN, (CHILDREN + "popen_fork.py", "_launch", 71), VLLM, *TORCH], "train.py:40"),
        ([("/home/me/torch/net.py", "f", 2), *TORCH], "net.py:2"),
        ([("missing", "", "deeper frames", 0), *TORCH], "linear.py:130"),
        ([("missing", "", "unknown Python", 0)], "(unknown)"),
        ([LIBTORCH], "libtorch_cuda.so"),
    ],
)
def test_the_line_is_the_innermost_of_those_nearest_to_the_user(warpsight, tmp_path, frames, place):
    assert picked(warpsight.table("stacks", Launches(tmp_path / "r").add(stack=frames).write()), "place") == [(place,)]


def test_options_choose_another_frame_or_keep_stacks_apart(warpsight, tmp_path):
    other = ("/job/train.py", "main", 41)
    folder = Launches(tmp_path / "r").add(3, stack=at(5, "helper")).add(stack=at(5, "helper", outer=[other])).write()

    def lines(*options):
        return picked(warpsight.table("stacks", folder, *options), "place", "kernels", "stacks")

    assert lines() == [("train.py:5", 4, 2)]
    assert lines("--by-stack") == [("train.py:5", 3, 1), ("train.py:5", 1, 1)]
    assert lines("--line-outside", "helper") == [("train.py:40", 3, 1), ("train.py:41", 1, 1)]
    assert lines("--line-in", "torch/nn") == [("linear.py:130", 4, 2)]
    assert "is not there" in warpsight.run("report", folder, "--symbols", "nowhere", status=2).stderr


def test_backward_work_goes_to_its_forward_line(warpsight, tmp_path):
    run = Launches(tmp_path / "r").add(2, stack=at(12)).add(4, stack=[LIBTORCH], forward_stack=at(12))
    rows = warpsight.table("stacks", run.write())
    assert picked(rows, "line", "backward", "kernels") == [(12, True, 4), (12, False, 2)]


def test_sampled_stacks_share_each_kernels_true_total(warpsight, tmp_path):
    run = Launches(tmp_path / "r", stacks=10).add(3, stack=at(12)).add(1, stack=at(13)).add(44)
    run.add(5, "rare").add(7, stack=at(14), graph=1, node=1).add(6, forward_stack=at(15))
    rows = warpsight.table("stacks", run.write())
    assert picked(rows, "line", "kernels", "gpu_ns", "seen", "estimated") == [
        (12, 36, 36_000, 3, True),
        (13, 12, 12_000, 1, True),
        (14, 7, 7000, 7, False),
        (15, 6, 6000, 6, False),
        (None, 5, 5000, 5, False),
    ]
    assert "~36" in warpsight.run("report", "-t", "stacks", run.write()).stdout


def test_a_budgets_weights_scale_lines_and_operators(warpsight, tmp_path):
    run = Launches(tmp_path / "r", budget="0.01")
    run.add(3, stack=at(12), operator="aten::mm", shapes="[[10,10],[10,5]]", **run.stream.draw(900, 9000, 20.0))
    assert picked(warpsight.table("stacks", run.write()), "kernels", "gpu_ns", "estimated") == [(60, 60_000, True)]
    assert picked(warpsight.table("operators", run.write()), "kernels", "tflops", "estimated") == [(60, 0.001, True)]


def test_a_products_rate_counts_calls_and_not_their_helper_kernels(warpsight, tmp_path):
    mm = {"operator": "aten::mm", "shapes": "[[1000,2000],[2000,500]]"}
    run = Launches(tmp_path / "r", stacks=4).add(2, "nvjet_nt", 9000, **mm).add(2, "nvjet_nn", 9000, **mm)
    run.add(4, "splitKreduce_kernel", 1000, **mm).add(3, "add", operator="aten::add", shapes="[[8],[8],[]]").add()
    assert picked(warpsight.table("operators", run.write()), "operator", "kernels", "gpu_ns", "products", "tflops") == [
        ("aten::mm", 8, 40_000, 4, 200),
        ("aten::add", 3, 3000, None, None),
        ("(no operator)", 1, 1000, None, None),
    ]


def test_a_product_in_several_kernels_counts_once(warpsight, tmp_path):
    mm = {"operator": "aten::mm", "shapes": "[[1000,2000],[2000,500]]"}
    run = Launches(tmp_path / "r").add(4, "gemm", 5000, **mm).add(4, "gemm", 4000, flags=Flag.FOLLOWS, **mm)
    run.add(4, "gemm_rest", 1000, flags=Flag.FOLLOWS, **mm)
    assert picked(warpsight.table("operators", run.write()), "kernels", "products", "tflops") == [(12, 4, 200)]


def test_the_arithmetic_of_each_product(warpsight, tmp_path):
    flop = {
        ("aten::addmm", "[[8],[64,32],[32,8],[],[]]"): 2 * 64 * 32 * 8,
        ("aten::bmm", "[[5, 64, 32], [5, 32, 8]]"): 2 * 5 * 64 * 32 * 8,
        ("aten::baddbmm_", "[[5,64,8],[5,64,32],[5,32,8]]"): 2 * 5 * 64 * 32 * 8,
        ("aten::linear", "[[3,7,32],[8,32],[8]]"): 2 * 21 * 32 * 8,
        ("aten::matmul", "[[4,1,6,5],[3,5,2]]"): 2 * 12 * 6 * 5 * 2,
        ("aten::mv", "[[6,5],[5]]"): 60,
        ("aten::mm", "[[6,5],[4,3]]"): None,
        ("aten::mm", "[[6,5],[5,"): None,
        ("aten::mul", "[[5,5],[5,5]]"): None,
    }
    run = Launches(tmp_path / "r")
    for operator, shapes in flop:
        run.add(operator=operator, shapes=shapes)
    assert {(row["operator"], row["shapes"]): row["flop"] for row in warpsight.table("operators", run.write())} == flop


@pytest.mark.parametrize(
    ("table", "flag"),
    [("stacks", "--stacks"), ("operators", "--annotate torch"), ("memory", "--memory"), ("pools", "--memory")],
)
def test_an_empty_table_names_the_flag_that_fills_it(warpsight, tmp_path, table, flag):
    folder = Launches(tmp_path / "r", stacks=None).add().write()
    assert flag in " ".join(warpsight.run("report", "-t", table, folder).stdout.split())
    done = warpsight.run("report", "-t", table, "-f", "json", folder)
    assert json.loads(done.stdout) == [] and flag in done.stderr
