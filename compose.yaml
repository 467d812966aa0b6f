# Toolbooth on PostgreSQL. Put the two secrets, and any other settings, in .env: see docs/deploying.md.
services:
  toolbooth:
    build: .
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    env_file: .env
    environment:
      TOOLBOOTH_DATABASE_URL: postgresql://toolbooth@database/toolbooth
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      TOOLBOOTH_SECRET_KEY: ${TOOLBOOTH_SECRET_KEY:?Set it in .env}
      TOOLBOOTH_PUBLIC_URL: ${TOOLBOOTH_PUBLIC_URL:-http://localhost:8000}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      database: {condition: service_healthy}
    init: true  # Reaps what MCP servers leave behind.
    restart: unless-stopped
    stop_grace_period: 75s  # Lets writes in flight finish.

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: toolbooth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, toolbooth]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  database:
