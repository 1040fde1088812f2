"""Metrics under our prefix."""

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily


def single(name: str, help: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"monitor_{name}", help, value=value)


def gauge(name: str, help: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"monitor_{name}", help, labels=labels)


def total(name: str, help: str, value: float) -> CounterMetricFamily:
    return CounterMetricFamily(f"monitor_{name}", help, value=value)


def counter(name: str, help: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"monitor_{name}", help, labels=labels)
