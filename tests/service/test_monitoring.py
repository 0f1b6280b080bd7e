"""The dashboard and the alert rules, against the metrics of a running service."""

import json
import re
from pathlib import Path
from typing import get_args

import yaml
from prometheus_client.parser import text_string_to_metric_families

from floortrack.tracker.service.cameras import Status
from tests.service.rig import Serve, Site, until
from tests.service.test_counts import ZONES

DOCKER = Path(__file__).parents[2] / "docker"
RULES = yaml.safe_load((DOCKER / "alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((DOCKER / "grafana" / "floortrack.json").read_text())

# Each query, with the text that names labels of its result.
QUERIES = [(rule["expr"], rule["annotations"]["summary"]) for rule in RULES] + [
    (target["expr"], target.get("legendFormat", ""))
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
]
SELECTOR = re.compile(r"(?<![\w$])([A-Za-z_]\w*)\b(?!\s*\()(?:\{(.*?)\})?")
NO_METRICS = re.compile(r"\b(by|ignoring) \(.*?\)|\b(and|or|sum)\b")
OF_PROMETHEUS = {"up": {}, "ALERTS": {"alertstate": {"firing"}}}


def exported(text):
    """Each metric's name, to its labels and their values. A family may have no sample yet."""
    metrics = dict(OF_PROMETHEUS)
    for family in text_string_to_metric_families(text):
        if not family.samples:
            metrics[family.name] = {"scene": set(), "camera": set()}
        for sample in family.samples:
            labels = metrics.setdefault(sample.name, {})
            for label, value in sample.labels.items():
                labels.setdefault(label, set()).add(value)
    statuses = {status for part in get_args(Status) for status in get_args(part)}
    metrics["floortrack_camera_status"]["status"] |= statuses
    return {
        name: labels | {"job": {"floortrack"}, "instance": set()}
        for name, labels in metrics.items()
    }


def test_every_metric_label_and_value_that_they_name_exists(mosquitto, client, tmp_path):
    site = Site("hall", seconds=1, **ZONES)
    with Serve(tmp_path, "--broker", mosquitto.broker, sites=[site]) as service:
        service.ready()
        client.play(site)
        until(lambda: service.samples("camera_age_seconds"))
        metrics = exported(service.http.get("/metrics").text)
    assert re.search(r"\((\w+)", DASHBOARD["templating"]["list"][0]["query"])[1] in metrics
    for query, text in QUERIES:
        selectors = SELECTOR.findall(NO_METRICS.sub("", query))
        assert selectors
        for name, matchers in selectors:
            for label, values in re.findall(r'(\w+)=~?"(.*?)"', matchers):
                assert "$" in values or set(values.split("|")) <= metrics[name][label], query
        known = {label for name, _ in selectors for label in metrics[name]}
        assert set(re.findall(r"\{\{ ?(?:\$labels\.)?(\w+)", text)) <= known, query


def test_the_compose_profile_mounts_them_where_they_are_looked_for():
    services = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
    volumes = [*services["prometheus"]["volumes"], *services["grafana"]["volumes"]]
    mounted = {Path(v.split(":")[1]): (DOCKER / v.split(":")[0]).read_text() for v in volumes}
    prometheus = yaml.safe_load(mounted[Path("/etc/prometheus/prometheus.yml")])
    assert Path("/etc/prometheus", *prometheus["rule_files"]) in mounted
    provided = {
        path.parent.name: yaml.safe_load(text)
        for path, text in mounted.items()
        if "provisioning" in path.parts
    }
    assert (
        Path(provided["dashboards"]["providers"][0]["options"]["path"], "floortrack.json")
        in mounted
    )
    [source] = provided["datasources"]["datasources"]
    assert {panel["datasource"]["uid"] for panel in DASHBOARD["panels"]} == {source["uid"]}
