# Not run: no Docker engine was at hand. See ../guides/deployment.md.
name: lookalike

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: lookalike
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?see ../guides/deployment.md}

x-lookalike: &lookalike
  build: { context: ../.., dockerfile: docs/deploy/Dockerfile }
  init: true
  restart: unless-stopped
  volumes: [models:/models] # Only so that the model is downloaded once.
  environment:
    <<: *store-keys
    AWS_ENDPOINT_URL: http://store:8333
    LOOKALIKE_STORAGE_URL: s3://lookalike
    LOOKALIKE_DATABASE_URL: postgresql://lookalike:${DATABASE_PASSWORD:?see ../guides/deployment.md}@database/lookalike
    LOOKALIKE_BROKER_URL: redis://broker
    LOOKALIKE_SECRET_KEY: ${SECRET_KEY:?see ../guides/deployment.md}
    LOOKALIKE_WORKERS: 1
  depends_on:
    database: { condition: service_healthy }
    broker: { condition: service_started }
    bucket: { condition: service_completed_successfully }

services:
  web:
    <<: *lookalike
    command: [serve, --host, 0.0.0.0, --no-workers]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]

  worker:
    <<: *lookalike
    command: [worker]
    deploy: { replicas: 2 }

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: lookalike
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lookalike]
      interval: 5s

  broker:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -dir=/data, -s3, -master.telemetry=false, -volume.max=0, -master.volumeSizeLimitMB=1024]
    environment: *store-keys
    volumes: [store:/data]

  bucket:
    <<: *lookalike
    restart: on-failure
    depends_on: [store]
    entrypoint: [python, -c]
    command:
      - |
        import boto3
        store = boto3.client("s3")
        store.list_buckets()["Buckets"] or store.create_bucket(Bucket="lookalike")

volumes:
  database:
  store:
  models:
