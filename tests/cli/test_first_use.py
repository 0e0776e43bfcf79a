"""What a user is told, from `record` on the simulated GPU to `report`."""

from simulation import record


def test_a_folder_that_lacks_a_process_is_incomplete(warpsight):
    recorded = record(warpsight, "kernel a 1000 sync")
    assert warpsight.summary()["complete"]
    (program,) = recorded.programs
    (stream,) = recorded.folder.glob(f"*-{program['facts']['pid']}-*.wsg")
    assert warpsight.summary("-i", stream)["complete"]
    stream.unlink()
    assert not warpsight.summary()["complete"]
    done = warpsight.run("report")
    assert "Incomplete: 1 file missing" in done.stdout and "had 2 files and is read from 1" in done.stderr
