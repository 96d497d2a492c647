import pandas as pd
import pytest

from tests.servers import ok

TABLE = pd.DataFrame({"size": [1.5, 2.5, 3.5, 4.5], "kind": ["a", "b", "a", None]})


@pytest.mark.parametrize(
    ("extension", "save"),
    [("csv.gz", TABLE.to_csv), ("xlsx", TABLE.to_excel), ("parquet", TABLE.to_parquet)],
)
def test_a_file_goes_by_its_extension(bench, http, name, tmp_path, extension, save):
    save(path := tmp_path / f"{name}.{extension}", index=False)
    bench.upload(path)
    bench.field("data", "Target", "combobox").select_option("kind")
    bench.press("Create session")
    assert bench.errors() == []
    assert ok(http.get(f"/v1/sessions/{name}"))["n_samples"] == 3
    assert "Skipped for having no 'kind'" in bench.text("#file-notes")
