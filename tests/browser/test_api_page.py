from statpredict.api.routes import examples

# tests/api/test_examples.py runs the other examples too, which is much quicker with no browser.
MAIN_JOB = ("create_session", "add_samples", "fit", "predict", "evaluate", "delete_session")


def test_try_it_out_from_top_to_bottom(visit, server):
    page = visit(server, "/docs")
    page.locator(".opblock").first.wait_for()
    replies = {}
    for anchor in page.locator(".opblock").evaluate_all("blocks => blocks.map(one => one.id)"):
        operation, block = anchor.rpartition("-")[2], page.locator(f"[id='{anchor}']")
        if operation not in MAIN_JOB:
            continue
        toggle = block.locator(".opblock-summary-control")
        toggle.click()
        block.locator(".try-out__btn").click()
        with page.expect_response(lambda reply: reply.request.resource_type == "fetch") as got:
            block.locator(".execute").click()
        assert got.value.ok, f"{operation}: {got.value.text()}"
        replies[operation] = got.value
        block.locator(".live-responses-table").wait_for()
        toggle.click()
    assert tuple(replies) == MAIN_JOB
    assert replies["predict"].json()["prediction"] == examples.QUERY["y"]
    assert 0 < replies["evaluate"].json()["bayes_loss"]["value"] < 0.5
