"""Simulates a job of many ranks and writes what Warpsight would record of it. The truth stays in the Job.

job = Job(4, ranks_per_host=2)
for _ in job.steps(10):
    job.compute(5 * MS, slow={3: 1.5})
    job.collective("AllReduce")
job.write(folder)
"""

import random
from dataclasses import dataclass, field

from recordings import WALL_ZERO_NS, Recording

US, MS, S = 1000, 10**6, 10**9
WORLD = 0xF00D_0000_0000_0001


@dataclass
class Clock:
    """A host's. Its wall clock is `ahead_ns` off at true time 0."""

    uptime_ns: int
    ahead_ns: int = 0
    drift: float = 0

    def read(self, ns):
        return self.uptime_ns + round(ns * (1 + self.drift))


@dataclass
class Rank:
    number: int
    host: str
    clock: Clock
    now: float = MS
    wait_ns: float = 0
    events: list = field(default_factory=list)  # (method of a Stream, name, start, end, columns)


def payload(communicator, **more):
    keys = {"bytes": "Message size [bytes]", "peer": "Peer rank", "ranks": "No. of ranks", "rank": "Rank"}
    return " ".join([f"NCCL communicator ID={communicator}", *(f"{keys[key]}={value}" for key, value in more.items())])


class Job:
    """`labels` is "nccl" for NCCL's ranges, "imported" for an importer's, or None."""

    def __init__(self, count, *, ranks_per_host=1, skew_ns=0, drift=0.0, jitter=0.02, labels="nccl", seed=1):
        self.random = random.Random(seed)
        self.jitter, self.labels, self.sequences, self.ends = jitter, labels, {}, []
        self.spread_ns = 3 * US  # of a collective's ends
        clocks = [
            Clock(self.random.randrange(S, 10**6 * S), round(self.noise(skew_ns)), self.noise(drift))
            for _ in range(0, count, ranks_per_host)
        ]
        self.ranks = [Rank(n, f"node{n // ranks_per_host}", clocks[n // ranks_per_host]) for n in range(count)]
        self.create(WORLD, range(count))

    def noise(self, size):
        return self.random.uniform(-size, size)

    def offset_at(self, rank, ns):
        """How far its wall clock is ahead of rank 0's, that long into the job."""
        own, first = self.ranks[rank].clock, self.ranks[0].clock
        return own.ahead_ns - first.ahead_ns + (own.drift - first.drift) * ns

    def range(self, rank, name, length_ns, text=None, **columns):
        rank.events.append(("range", name, rank.now, rank.now + length_ns, {"payload_text": text} | columns))
        rank.now += length_ns + 100

    def create(self, communicator, members):
        for place, number in enumerate(members if self.labels == "nccl" else ()):
            text = payload(communicator, ranks=len(members), rank=place) + " CUDA device=0"
            self.range(self.ranks[number], ("NCCL:ncclCommInitRankConfig", "NCCL:payload"), 0, text)

    def steps(self, count):
        for step in range(count):
            starts = [rank.now for rank in self.ranks]
            yield step
            for rank, start in zip(self.ranks, starts, strict=True):
                rank.events.append(("range", "step", start, rank.now - 1, {"payload": step}))

    def compute(self, length_ns, slow=None, *, only=None, blocks=None):
        for rank in self.ranks if only is None else (self.ranks[n] for n in only):
            start = rank.now + 4 * US
            end = start + length_ns * (slow or {}).get(rank.number, 1) * (1 + self.noise(self.jitter))
            grid = ((blocks or {}).get(rank.number, 100), 1, 1)
            rank.events.append(("kernel", "gemm", start, end, {"launched": rank.now, "grid": grid, "region": "step"}))
            rank.now = end + US

    def pause(self, number, length_ns, name="python"):
        self.range(self.ranks[number], name, length_ns)

    def call(self, rank, calls, grouped):
        """The ranges of (name, text) calls. Returns the time of their launch, and its region."""
        if not self.labels:
            return rank.now, "step"
        if grouped:
            self.range(rank, "NCCL:ncclGroupStart", 200)
            for name, text in calls:
                self.range(rank, "NCCL:ncclGroupStart", 200)
                self.range(rank, name, 500, text)
                self.range(rank, "NCCL:ncclGroupEnd", 200)
            calls = [("NCCL:ncclGroupEnd", None)]
        ((name, text),) = calls
        self.range(rank, name, 2 * US, text)
        return rank.now - US, ("step", name)

    def kernel(self, kind, arrivals, transfer_ns, **columns):
        """`arrivals` has each member's launch and region."""
        last = max(rank.now for rank, _ in arrivals) + 3 * US
        self.ends.append(last + transfer_ns)
        for rank, (launched, region) in arrivals:
            start, end = rank.now + 3 * US, last + transfer_ns + self.noise(self.spread_ns)
            name = f"_Z40ncclDevKernel_{kind}_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE"
            rank.events.append(("kernel", name, start, end, {"launched": launched, "region": region} | columns))
            rank.wait_ns += last - start
            rank.now = end + US

    def collective(
        self, kind="AllReduce", size=4096, *, communicator=WORLD, members=None, calls=1, transfer_ns=200 * US
    ):
        ranks = self.ranks if members is None else [self.ranks[n] for n in members]
        sequence = self.sequences[communicator] = self.sequences.get(communicator, 99) + 1
        call = f"NCCL:nccl{kind}", payload(communicator, bytes=size)
        if self.labels == "imported":
            text = f"communicator={communicator} sequence={sequence} bytes={size} ranks={len(ranks)}"
            call = "record_param_comms", f"{text} collective={kind.lower()}"
        self.kernel(kind, [(rank, self.call(rank, [call] * calls, calls > 1)) for rank in ranks], transfer_ns)

    def send(self, source, target, size=512):
        sides = (source, "Send", target), (target, "Recv", source)
        arrivals = []
        for number, kind, peer in sides:
            call = f"NCCL:nccl{kind}", payload(WORLD, bytes=size, peer=peer)
            arrivals.append((self.ranks[number], self.call(self.ranks[number], [call], False)))
        self.kernel("SendRecv", arrivals, 100 * US)

    def capture(self, place, size):
        for rank in self.ranks:
            self.range(rank, (place, "NCCL:ncclAllReduce"), 2 * US, payload(WORLD, bytes=size))

    def replay(self, place, node):
        region = "step", place, "NCCL:ncclAllReduce"
        self.kernel("AllReduce", [(rank, (rank.now, region)) for rank in self.ranks], 200 * US, graph=1, node=node)

    def stream(self, recording, rank, keeps, facts):
        """`keeps(rank, start)` says whether an event is in the trace."""
        clock = rank.clock
        facts = {"rank": rank.number, "pid": 1000 + rank.number} | facts
        stream = recording.stream(host=rank.host, wall_zero_ns=WALL_ZERO_NS + clock.ahead_ns - clock.uptime_ns, **facts)
        stream.device(uuid=f"GPU-{rank.number}")
        for method, name, start, end, columns in rank.events:
            if not keeps or keeps(rank.number, start):
                times = {"launched": clock.read(columns["launched"])} if "launched" in columns else {}
                getattr(stream, method)(name, clock.read(start), clock.read(end), **(columns | times))
        return stream

    def recording(self, folder, keeps=None, only=None, **facts):
        recording = Recording(folder)
        for rank in self.ranks if only is None else (self.ranks[n] for n in only):
            self.stream(recording, rank, keeps, facts)
        return recording

    def write(self, folder, **options):
        return self.recording(folder, **options).write()


def train(job, steps=20, slow=None, **options):
    for _ in job.steps(steps):
        job.compute(5 * MS, slow, **options)
        job.collective("AllReduce", 4096)
        job.compute(2 * MS, slow, **options)
        job.collective("AllGather", 64)
    return job


def assert_clocks(job, rows, within_ns=10 * US):
    """Each offset is within its stated error of the truth, and that error is small."""
    origin_ns = min(rank.clock.ahead_ns for rank in job.ranks)
    for row in rows:
        own = job.ranks[row["rank"]].clock
        true_ns = job.offset_at(row["rank"], (row["clock_at_ns"] or 0) + origin_ns - own.ahead_ns)
        assert abs(row["clock_offset_ns"] - true_ns) <= row["clock_error_ns"] <= within_ns, (row, true_ns)
