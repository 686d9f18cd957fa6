# PayOnce on one machine, with an HTTPS proxy. See docs/deployment.md.

x-payonce: &payonce
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgresql://payonce@database:5432/payonce
    # Not in the URL, where its punctuation would have to be encoded.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    REDIS_URL: redis://broker:6379/0
  init: true

x-service: &service
  <<: *payonce
  restart: unless-stopped
  # Longer than the lease, so that calls in flight finish.
  stop_grace_period: 70s
  depends_on:
    migrate:
      condition: service_completed_successfully
    broker:
      condition: service_started

services:
  migrate:
    <<: *payonce
    command: ["payonce", "migrate"]
    depends_on:
      database:
        condition: service_healthy

  proxy:
    image: caddy:2
    # .env.example turns it on. An older .env does not, since its own proxy has these ports.
    profiles: ["https"]
    restart: unless-stopped
    stop_grace_period: 70s
    # Caddy would take a final slash for the one path to serve.
    command:
      - sh
      - -c
      - PAYONCE_PUBLIC_URL=$${PAYONCE_PUBLIC_URL%/} exec caddy run --config /etc/caddy/Caddyfile
    environment:
      PAYONCE_PUBLIC_URL: ${PAYONCE_PUBLIC_URL:?set it in .env}
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on: ["web"]

  web:
    <<: *service
    command: ["payonce", "web", "--bind", "0.0.0.0:8000"]
    # For a proxy of your own, or a Prometheus on this machine.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      timeout: 5s

  worker:
    <<: *service
    command: ["payonce", "worker"]

  beat:
    <<: *service
    command: ["payonce", "beat"]

  database:
    image: postgres:17
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: payonce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that sets up a new volume answers on its socket, and then stops.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "payonce"]
      interval: 2s
      retries: 30

  broker:
    image: redis:7
    restart: unless-stopped
    # Nothing to save: a message only wakes work that is already in the database.
    command: ["redis-server", "--save", ""]

volumes:
  certificates:
  database:
