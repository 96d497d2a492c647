FROM python:3.11-slim-bookworm AS base
# Numba keeps kernels by source path, content and CPU, so both stages use the same paths. On another
# CPU it compiles them again: into this folder or, if that is read-only, under the user's home,
# which is the volume.
ENV PATH=/opt/statpredict/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/statpredict

FROM base AS build
WORKDIR /src
COPY . .
RUN python3 -m venv /opt/statpredict \
    && pip install --no-cache-dir --constraint constraints.txt ".[postgres,dask]" \
    && python -I -m statpredict.service.jobs.preload

FROM base
RUN useradd --uid 10001 --no-create-home --home-dir /data statpredict \
    && install -d -m 700 -o statpredict -g statpredict /data
COPY --from=build /opt/statpredict /opt/statpredict
COPY --from=build --chown=10001:10001 /var/cache/statpredict /var/cache/statpredict
ENV STATPREDICT_HOST=0.0.0.0 \
    STATPREDICT_PORT=8000 \
    STATPREDICT_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=3m \
    CMD ["python", "-I", "-c", "import httpx, os; httpx.get(f\"http://127.0.0.1:{os.environ['STATPREDICT_PORT']}/health\", trust_env=False).raise_for_status()"]
CMD ["statpredict", "serve"]
