"""The catalog says what each family and task can do, and the server agrees with it."""

from statpredict.models.families import FAMILIES
from tests.servers import ok


def test_a_session_is_taken_just_where_the_catalog_says(http):
    catalog = ok(http.get("/v1/catalog"))
    assert {family["kind"] for family in catalog["families"]} >= set(FAMILIES)
    for family in catalog["families"]:
        for task in catalog["tasks"]:
            session = {"task": task["name"], "model": {"kind": family["kind"]}}
            reply = http.post("/v1/sessions", json=session)
            assert reply.is_success == (task["name"] in family["tasks"])
            if reply.is_success:
                assert reply.json()["loss"] == task["default_loss"]
                assert reply.json()["model"].keys() == family["options"]["properties"].keys()
