import shutil

import pytest

from tests.browser.firefox import launch
from tests.browser.workbench import MARKUP, QUOTE
from tests.servers import ok, wait_until


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("there is no `firefox-esr` or `firefox` on PATH")
    with launch(program, tmp_path / "profile") as browser:
        yield browser


def test_from_a_file_to_predictions_and_a_promotion(firefox, server, export, new_plants, name):
    session = f"{name}-o-clock"
    firefox.visit(server.url)
    firefox.fill("//*[@id='upload-file']//*[@type='file']", export)
    firefox.press("Create session")
    firefox.press("Fit")
    assert "A constant guess is wrong about 50 times in 100." in firefox.text("//*[@id='meaning']")
    wait_until(lambda: firefox.evaluate("document.getElementById('picture').naturalWidth"))

    # Read as 05, this size would be of the other kind.
    firefox.fill(f"//*[@aria-label='{MARKUP} size']", "0,5")
    firefox.press("Predict")
    assert firefox.text("//*[@id='prediction']/p") == f"kind: {QUOTE} by {session}@1"
    firefox.click("//*[@name='rows'][@value='file']")
    firefox.fill("//*[@id='predict-file']//*[@type='file']", new_plants)
    assert "2 predictions for new plants.csv" in firefox.text("//*[@id='prediction']")

    firefox.press("Promote")
    assert ok(server.http.get(f"/v1/models/{session}"))["aliases"] == ["production"]
    assert firefox.evaluate("document.querySelector('.error:not(:empty)')?.textContent") is None
