"""The API page: Swagger UI, from the files that are served under /static/docs."""

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html


def serve_api_page(app: FastAPI) -> None:
    async def page(request: Request) -> Response:
        root = request.scope["root_path"]
        return get_swagger_ui_html(
            openapi_url=f"{root}/openapi.json",
            title=f"{app.title} API",
            swagger_js_url=f"{root}/static/docs/swagger-ui-bundle.js",
            swagger_css_url=f"{root}/static/workbench/api-page.css",
            swagger_favicon_url=f"{root}/static/workbench/icon.svg",
            # Swagger UI would otherwise send the document to an outside validator.
            swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        )

    app.add_route("/docs", page, include_in_schema=False)
