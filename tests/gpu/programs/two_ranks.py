"""two_ranks.py RENDEZVOUS_FILE: two NCCL ranks that share one GPU. Rank 1 takes 30 ms a step to load its data."""

import os
import subprocess
import sys
import time

STEPS = 22


def run_rank(rank, rendezvous):
    # NCCL refuses two ranks on one GPU of one host, so each claims a host of its own and they talk over loopback.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_RAS_ENABLE="0")
    os.environ.update(NCCL_IB_DISABLE="1", NCCL_P2P_DISABLE="1", NCCL_SHM_DISABLE="1")
    import torch
    import torch.distributed as dist

    torch.cuda.set_device(0)
    dist.init_process_group("nccl", init_method=f"file://{rendezvous}", rank=rank, world_size=2)
    matrix = torch.randn(2048, 2048, device="cuda")
    gradient, gathered = torch.randn(1 << 18, device="cuda"), torch.empty(1 << 19, device="cuda")
    other = dist.new_group([0, 1])
    for _ in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            with torch.cuda.nvtx.range("load"):
                time.sleep(0.03 if rank == 1 else 0.001)
            matrix @ matrix
            dist.all_reduce(gradient)
            dist.all_gather_into_tensor(gathered, gradient, group=other)
            with dist._coalescing_manager():
                dist.all_reduce(gradient[:1024])
                dist.all_reduce(gradient[1024:4096])
            (dist.recv if rank else dist.send)(gradient[:512], 1 - rank)
            torch.cuda.synchronize()
    dist.destroy_process_group()


if len(sys.argv) > 2:
    run_rank(int(sys.argv[2]), sys.argv[1])
else:
    ranks = [subprocess.Popen([sys.executable, *sys.argv, rank], env=os.environ | {"RANK": rank}) for rank in "01"]
    sys.exit(any([rank.wait() for rank in ranks]))  # noqa: C419 (waits for both)
