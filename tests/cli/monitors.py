"""Runs a monitor on loopback and reads its page. It needs only the standard library, so the GPU tests use it too."""

import re
import time
import urllib.request

SAMPLE = re.compile(r"([a-z_]+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'([a-z_]+)="((?:[^"\\]|\\["\\n])*)"(?:,|$)')
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with DIRECT.open(url, timeout=20) as response:
        return response.read().decode()


def eventually(attempt, patience_s=40):
    """Repeats it until its result is true, and returns that."""
    deadline = time.monotonic() + patience_s
    while not (result := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Page:
    """Parses strictly. Metrics are named without their prefix."""

    def __init__(self, text):
        self.text, self.samples = text, {}
        self.types = dict(re.findall(r"^# TYPE warpsight_(\w+) (\w+)$", text, re.M))
        for line in text.split("\n")[:-1]:
            if not line.startswith("#"):
                name, labels, value = SAMPLE.fullmatch(line).groups("")
                assert not LABEL.sub("", labels), line
                pairs = tuple((key, re.sub(r"\\(.)", r"\1", value)) for key, value in LABEL.findall(labels))
                key = name.removeprefix("warpsight_"), pairs
                assert key not in self.samples, line
                self.samples[key] = float(value)

    def find(self, metric, **labels):
        wanted = {(key, str(value)) for key, value in labels.items()}
        return [
            (dict(pairs), value)
            for (name, pairs), value in self.samples.items()
            if name == metric and wanted <= set(pairs)
        ]

    def values(self, metric, **labels):
        return [value for _, value in self.find(metric, **labels)]

    def by(self, label, metric, **labels):
        sums = {}
        for pairs, value in self.find(metric, **labels):
            sums[pairs.get(label)] = sums.get(pairs.get(label), 0) + value
        return sums

    def fell_since(self, earlier):
        """The counters that are lower than they were. The monitor's own begin anew with it."""
        return [
            key
            for key, value in earlier.samples.items()
            if re.fullmatch(r"(?!monitor_).*_(total|bucket|sum|count)", key[0]) and self.samples.get(key, value) < value
        ]


class CannotStart(Exception):
    pass


class Monitor:
    """Leaving it checks that SIGTERM ends it cleanly, unless it has ended already."""

    def __init__(self, warpsight, *args, env=None, port=0):
        self.process = warpsight.start("monitor", "--listen", port, "-d", "100ms", *args, env=env)
        self.stderr = ""
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)/metrics", self.stderr)):
            line = self.process.stderr.readline()
            self.stderr += line
            if not line:
                self.process.communicate()
                raise CannotStart(self.stderr)
        self.port, self.url = int(found[1]), found[0]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.process:
            if self.process.poll() is None:
                self.process.kill() if failure else self.process.terminate()
                self.stderr += self.process.stderr.read()
                assert failure or (self.process.wait() == 0 and "Sanitizer" not in self.stderr), self.stderr

    def scrape(self):
        self.page = Page(get(self.url))
        return self.page

    def until(self, condition):
        try:
            eventually(lambda: condition(self.scrape()))
        except AssertionError:
            print(self.page.text[:20000])
            raise
        return self.page

    def ended(self, programs=1):
        return self.until(lambda page: page.values("program_running") == [0] * programs)
