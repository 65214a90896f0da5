"""Browsers build the same documents as without the library.

WebKitGTK keeps its documents in the library's heap. Firefox and Chromium have a malloc of their
own in the executable, so for them the library only has to stay out of the way.
"""

import json
import os
from pathlib import Path

import pytest
from harness import LIBRARY, need
from software.browser import Browser, find_minibrowser, minibrowser
from software.offline import offline
from software.trial import GLIBC, assert_same_as_on_glibc

pytestmark = pytest.mark.full

PAGES = 10

FIREFOX_PREFERENCES = {
    "devtools.console.stdout.content": True,
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}

CHROMIUM_FLAGS = [
    "--headless",
    "--enable-logging=stderr",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def webkit(trial):
    need("Xvfb")
    if find_minibrowser() is None:
        pytest.skip("WebKitGTK's MiniBrowser is not installed")
    with minibrowser(trial.environment(), trial.directory, PAGES) as browser:
        digests = browser.wait()
        web_processes = browser.web_processes()
        browser.stop()
    trial.assert_served(1_000_000, pids=web_processes)
    return digests


def visit_offline(trial, command):
    command = offline(trial, command)
    with Browser(command, trial.environment(), trial.directory, PAGES) as browser:
        digests = browser.wait()
        loaded = str(LIBRARY.resolve()) in Path(f"/proc/{browser.pid}/maps").read_text()
        assert loaded == (trial.policy is not GLIBC)
        browser.stop()
    return digests


def firefox(trial):
    profile = trial.directory / "profile"
    profile.mkdir()
    pairs = (json.dumps(pair)[1:-1] for pair in FIREFOX_PREFERENCES.items())
    (profile / "user.js").write_text("".join(f"user_pref({pair});\n" for pair in pairs))
    command = [need("firefox-esr"), "--headless", "--no-remote", "--profile", profile]
    return visit_offline(trial, command)


def chromium(trial):
    command = [need("chromium"), *CHROMIUM_FLAGS, f"--user-data-dir={trial.directory}/profile"]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    return visit_offline(trial, command)


@pytest.mark.parametrize("browser", [webkit, firefox, chromium])
def test_browser_builds_the_same_documents(browser, policy):
    assert_same_as_on_glibc(policy, browser)
