"""Idle time on a real GPU goes to the cause that the program planted."""

import sys

import pytest
from recorder import HERE, need_modules


@pytest.mark.serial
def test_each_loop_s_idle_time_has_its_planted_cause(recorder):
    need_modules("torch")
    recorder.record(sys.executable, HERE / "programs" / "idling.py")

    def table(name, *args):
        return recorder.table(name, "-i", recorder.output, *args)

    assert sum(row["total_ns"] for row in table("idle")) == table("devices")[0]["idle_ns"]
    for region, cause in [("synchronise", "synchronize"), ("launch_bound",) * 2, ("host_stall",) * 2]:
        rows = table("idle", "--region", region)
        print(region, [(row["cause"], row["gaps"], row["total_ns"]) for row in rows])
        assert rows[0]["cause"] == cause
    assert table("gaps", "--region", "host_stall")[0]["host_region"] == "host_stall/load"
