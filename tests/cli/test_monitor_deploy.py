"""A real Prometheus on loopback, promtool, and the files in deploy/."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import urllib.parse

import fake_gpu
import kubernetes_validate
import pytest
import yaml
from conftest import BUILD, ROOT
from monitors import Monitor, eventually, get
from simulation import record

DEPLOY = ROOT / "deploy"
RULES = yaml.safe_load((DEPLOY / "alerts.yaml").read_text())["groups"][0]["rules"]


def tool(name):
    path = shutil.which(name, path=f"{ROOT / '.deps/prometheus/usr/bin'}:{os.environ['PATH']}")
    assert path, f"{name} is missing; 'make setup' unpacks it"
    return path


def check(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@contextlib.contextmanager
def prometheus(folder, monitors):
    """Gives a function that asks it a query."""
    targets = [{"targets": [f"127.0.0.1:{monitor.port}"]} for monitor in monitors]
    job = {"job_name": "warpsight", "scrape_interval": "1s", "static_configs": targets}
    (folder / "prometheus.yaml").write_text(json.dumps({"scrape_configs": [job]}))
    with socket.socket() as reserved:  # bound and not listening, so that no other test is given the port
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*reserved.getsockname())
        flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]

        def query(text):
            answer = get(f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": text}))
            return [(row["metric"], float(row["value"][1])) for row in json.loads(answer)["data"]["result"]]

        def is_ready():
            assert server.poll() is None
            with contextlib.suppress(OSError):
                return get(f"http://{address}/-/ready")

        with subprocess.Popen([tool("prometheus"), *flags], cwd=folder) as server:
            try:
                eventually(is_ready)
                yield query
            finally:
                server.kill()


def dashboard_queries():
    board = json.loads((DEPLOY / "dashboard.json").read_text())
    queries = [target["expr"] for panel in board["panels"] for target in panel.get("targets", [])]
    for variable in board["templating"]["list"]:
        queries += re.findall(r"label_values\((.*), \w+\)", variable["query"])
    return [re.sub(r"\$(instance|program)", ".*", query.replace("$__rate_interval", "1m")) for query in queries]


def made_up_rdma(folder):
    port = folder / "sys/class/infiniband/mlx5_0/ports/1"
    (port / "counters").mkdir(parents=True)
    (port / "state").write_text("4: ACTIVE\n")
    for name in "port_rcv_data", "port_xmit_data":
        (port / "counters" / name).write_text("1000\n")
    return folder


def test_prometheus_scrapes_two_monitors_and_answers_the_dashboard(warpsight):
    machine = fake_gpu.environment(BUILD) | fake_gpu.with_nvml(BUILD, warpsight.folder)
    hostile = 'a"} 1\nup{x="\\\udcff'
    second = ["--live-folder", "b", "--telemetry", "none,rdma", "--sysroot", made_up_rdma(warpsight.folder / "root")]
    with (
        Monitor(warpsight, env=machine) as a,
        Monitor(warpsight, *second) as b,
        prometheus(warpsight.folder, [a, b]) as query,
    ):
        record(warpsight, "repeat 40 { push step kernel gemm 2000 kernel norm 500 pop } sync")
        words = [*shlex.split("repeat 25 { push step kernel gemm 4000 pop } kernel"), hostile, "7000", "sync"]
        record(warpsight, words, "--live-folder", "b")
        budgeted = ["record", "--budget", "1%", "--", BUILD / "tests/fakes/script", "init", "await-input"]
        with warpsight.start(*budgeted, env=fake_gpu.environment(BUILD), stdin=subprocess.PIPE) as recorder:
            eventually(
                lambda: len(query("warpsight_program_running == 0")) == 2 and query("warpsight_program_cost_ratio")
            )
            pages = [a.scrape(), b.scrape()]
            recorder.communicate()

        totals = {labels["kernel"]: value for labels, value in query("sum by (kernel) (warpsight_kernel_runs_total)")}
        assert totals == {"gemm": 65, "norm": 40, 'a"} 1\\x0aup{x="\\\ufffd': 1}
        seconds = {labels["instance"]: value for labels, value in query("warpsight_region_gpu_seconds_total")}
        assert seconds == {f"127.0.0.1:{a.port}": 40 * 2500 / 1e9, f"127.0.0.1:{b.port}": 25 * 4000 / 1e9}
        assert query('sum(warpsight_region_duration_seconds_bucket{le="+Inf"})') == [({}, 65)]
        assert query("sum(warpsight_gpu_power_watts)") == [({}, 150)]
        assert query("sum(warpsight_rdma_rx_bytes_total)") == [({}, 4000)]  # the port counts in fours

        served = {f"warpsight_{name}" for page in pages for name, _ in page.samples}
        labels = {label for page in pages for _, pairs in page.samples for label, _ in pairs} | {"instance", "job"}
        queries = dashboard_queries() + [rule["expr"] for rule in RULES]
        assert len(queries) > 30
        for text in queries:
            query(text)  # one that does not parse is answered with an error
            assert set(re.findall(r"warpsight_\w+", text)) <= served, text
            grouped = ",".join(re.findall(r"(?:by|without) \((.*?)\)", text))
            assert set(re.findall(r"\w+", grouped) + re.findall(r'(\w+)(?:=~?|![=~])"', text)) <= labels, text

    manual = (ROOT / "docs/monitor.md").read_text()
    for page in pages:
        assert not check(tool("promtool"), "check", "metrics", input=page.text)
        own = [name for name in page.types if name.startswith(("program", "kernel", "region", "monitor"))]
        assert not [name for name in own if f"`{name}`" not in manual]


def test_the_alert_rules_pass_their_tests():
    check(tool("promtool"), "test", "rules", DEPLOY / "alerts_test.yaml")
    tests = yaml.safe_load((DEPLOY / "alerts_test.yaml").read_text())["tests"]
    assert {case["alertname"] for test in tests for case in test["alert_rule_test"]} == {
        rule["alert"] for rule in RULES
    }


def test_the_daemonset_fits_the_schema_and_its_arguments_work(warpsight):
    daemons = yaml.safe_load((DEPLOY / "daemonset.yaml").read_text())
    kubernetes_validate.validate(daemons, "1.31", strict=True)
    (container,) = daemons["spec"]["template"]["spec"]["containers"]
    assert container["image"] == warpsight.run("--version").stdout.strip().replace(" ", ":")
    listen = f"$(NODE_IP):{container['ports'][0]['containerPort']}"
    with Monitor(warpsight, *(arg.replace(listen, "127.0.0.1:0") for arg in container["args"])) as monitor:
        assert get(monitor.url.replace("/metrics", container["livenessProbe"]["httpGet"]["path"])) == "ok\n"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(warpsight):
    unit = warpsight.folder / "warpsight-monitor.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/usr/local/bin/warpsight", str(warpsight.path)))
    assert unit.name not in check("systemd-analyze", "verify", "--man=no", unit)
