"""Operators, shapes and forward lines in `record --stacks --annotate torch`, on real PyTorch and the simulated GPU."""

from collections import defaultdict
from pathlib import Path

import fake_gpu
import pytest
import stacked
from conftest import BUILD
from simulation import SANITIZERS, Recorded
from test_annotate_torch import PYTHON

PROGRAM = Path(__file__).parent / "stacked_programs/operators.py"
PRODUCTS = [
    ("aten::mm", "[[2,3],[3,4]]", ["first product"], []),
    ("aten::mm", "[[2,4],[4,5]]", ["second product"], []),
    ("aten::mm", "[[4,2],[2,5]]", [], ["second product"]),
    ("aten::mm", "[[2,5],[5,4]]", [], ["second product"]),
    ("aten::mm", "[[3,2],[2,4]]", [], ["first product"]),
]


@pytest.mark.skipif(not PYTHON, reason="PyTorch is not installed; set WARPSIGHT_TEST_TORCH_PYTHON")
@pytest.mark.skipif(bool(SANITIZERS), reason="PyTorch is not built with the sanitizers")
def test_work_has_its_operator_its_shapes_and_its_forward_line(warpsight):
    options = ["--stacks", "--annotate", "torch"]
    done = warpsight.run("record", *options, "--", PYTHON, "-W", "ignore", PROGRAM, env=fake_gpu.environment(BUILD))
    recorded = Recorded(warpsight, done)
    recorded.assert_whole()
    assert "--annotate" not in done.stderr
    cases = defaultdict(list)
    for row in stacked.rows(recorded.folder):
        lines = [stacked.marked(row[column], PROGRAM) for column in ("stack", "forward_stack")]
        cases[row["name"]].append((row["operator"], row["shapes"], *lines))
        assert not [frame for frame in row["stack"] if "_warpsight_annotate" in frame.file]

    for case in ("training", "other thread", "graph", "profiled"):
        assert sorted(cases[case]) == sorted(PRODUCTS), case
    assert set(map(str, PRODUCTS)) < set(map(str, cases["checkpoint"]))
    assert {row[:2] for row in cases["compiled"]} == {row[:2] for row in PRODUCTS}
    assert cases["custom"] == [("Custom", "[[3,4]]", ["custom"], []), ("CustomBackward", "[[3,4]]", [], ["custom"])]
    few, many = (shapes for _, shapes, *_ in cases["odd"])
    assert few == "[[1,2,1,2,1,2,3],[],[],[],[[],[2,3],[]]]"
    assert many.startswith("[[2,3],[2,3],[],[],[[2,3],[2,3],") and many.endswith(",...]]")
    assert cases["start"] == cases["outside"] == [("", "", [], [])]
    counts = {row["shapes"]: (row["kernels"], row["products"]) for row in warpsight.table("operators")}
    assert (counts["[[6,7],[7,8]]"], counts["[[7,8],[8,9]]"]) == ((6, 2), (12, 4))
