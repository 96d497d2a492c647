"""A pytest plugin: with CI=true a skipped test fails, unless it lacks only the public data sets."""

import os

import pytest

IN_CI = os.environ.get("CI") == "true"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if "shared/data" not in reason:
            report.outcome, report.longrepr = "failed", f"CI must run this test. {reason}"
    return report
