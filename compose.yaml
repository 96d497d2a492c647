# The service with PostgreSQL and Dask. See docs/deployment.md.
name: statpredict

x-statpredict: &statpredict
  build: .
  init: true
  # Dask's workers exit when they lose their scheduler, and rely on this to come back.
  restart: unless-stopped
  cap_drop: [ALL]
  read_only: true
  tmpfs: [/tmp]

services:
  service:
    <<: *statpredict
    environment:
      STATPREDICT_API_KEY: ${STATPREDICT_API_KEY:?choose a key}
      STATPREDICT_PREDICT_KEY: ${STATPREDICT_PREDICT_KEY:-}
      STATPREDICT_DATABASE_URL: postgresql://statpredict@postgres/statpredict
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
      STATPREDICT_DASK_ADDRESS: tcp://scheduler:8786
    ports: ["${STATPREDICT_PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [outside, database, cluster]
    volumes: [service:/data]
    # It drains its requests, and then its jobs, for 20 seconds each.
    stop_grace_period: 50s
    depends_on:
      postgres:
        condition: service_healthy
      worker:
        condition: service_started

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: statpredict
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    networks: [database]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, statpredict]
      interval: 2s
      retries: 30

  # Dask runs any code that it is sent, so nothing else may join its network.
  scheduler:
    <<: *statpredict
    command: [dask, scheduler, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    networks: [cluster]
    healthcheck:
      disable: true

  worker:
    <<: *statpredict
    command:
      [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    networks: [cluster]
    healthcheck:
      disable: true
    deploy:
      replicas: 2
    depends_on: [scheduler]

networks:
  outside:
  database:
    internal: true
  cluster:
    internal: true

volumes:
  service:
  postgres:
