# `make up` starts this, and docs/deployment.md describes it.
name: bestfirst

x-confined: &confined
  user: "10001:10001"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  logging:
    driver: local # rotates, which the default does not

x-bestfirst: &bestfirst
  <<: *confined
  image: bestfirst:local
  pull_policy: never

x-service: &service
  <<: *bestfirst
  restart: unless-stopped
  stop_grace_period: 35s # an open query may take 30 s
  healthcheck:
    test: [CMD, is-ready]
    interval: 5s
    timeout: 5s
    start_period: 10m # a large catalog with no index cache

x-chain: &chain
  BESTFIRST_QUANTIZER_LINK: ipc:///sockets/quantizer
  BESTFIRST_GEOMETRY_LINK: ipc:///sockets/geometry
  BESTFIRST_SCORER_LINK: ipc:///sockets/scorer
  BESTFIRST_INGEST_LINK: ipc:///sockets/ingest
  BESTFIRST_REDIS: unix:///sockets/redis

# Apart from the keys, the services can start in any order. `depends_on` makes them stop in the
# order that lets open queries finish.
services:
  keys:
    <<: *bestfirst
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [keys, create, admin, --role, admin, --if-missing, --keys, /keys]
    volumes: ["keys:/keys"]
    network_mode: none

  gateway:
    <<: *service
    command: [service, gateway]
    environment:
      BESTFIRST_HOST: 0.0.0.0
      BESTFIRST_KEYS: /keys
      BESTFIRST_SERVER: tcp://ingest:7400
      BESTFIRST_BEHIND_PROXY: "true" # Docker's, which listens on loopback
      BESTFIRST_PUBLIC_SEARCH: ${BESTFIRST_PUBLIC_SEARCH:-false}
      BESTFIRST_PUBLIC_TAG: ${BESTFIRST_PUBLIC_TAG:-}
      BESTFIRST_PUBLIC_FIELD: ${BESTFIRST_PUBLIC_FIELD:-}
      BESTFIRST_PROXY_HOPS: ${BESTFIRST_PROXY_HOPS:-}
      BESTFIRST_KEEP_MISSES: ${BESTFIRST_KEEP_MISSES:-0}
      BESTFIRST_ALLOW_ORIGIN: ${BESTFIRST_ALLOW_ORIGIN:-}
      BESTFIRST_HEALTH_PORT: "7490"
    ports: ["${BESTFIRST_PUBLISH_HTTP:-127.0.0.1}:${BESTFIRST_HTTP_PORT:-7480}:7480"]
    volumes: ["keys:/keys:ro", "catalog:/catalog"]
    depends_on:
      keys: {condition: service_completed_successfully}
      ingest: {condition: service_started}

  ingest:
    <<: *service
    command: [service, ingest]
    environment:
      <<: *chain
      BESTFIRST_HOST: 0.0.0.0
      BESTFIRST_KEYS: /keys
      BESTFIRST_PUBLIC_TAG: ${BESTFIRST_PUBLIC_TAG:-}
      BESTFIRST_PUBLIC_FIELD: ${BESTFIRST_PUBLIC_FIELD:-}
      BESTFIRST_HEALTH_PORT: "7491"
    ports: ["${BESTFIRST_PUBLISH:-127.0.0.1}:${BESTFIRST_PORT:-7400}:7400"]
    volumes: ["keys:/keys:ro", "sockets:/sockets"]
    depends_on:
      keys: {condition: service_completed_successfully}
      quantizer: {condition: service_started}
      geometry: {condition: service_started}
      scorer: {condition: service_started}

  quantizer:
    <<: *service
    command: [service, quantizer]
    environment:
      <<: *chain
      BESTFIRST_HEALTH_PORT: "7492"
    volumes: ["catalog:/catalog", "sockets:/sockets"]

  geometry:
    <<: *service
    command: [service, geometry]
    environment:
      <<: *chain
      BESTFIRST_HEALTH_PORT: "7493"
    volumes: ["sockets:/sockets"]

  scorer:
    <<: *service
    command: [service, scorer]
    environment:
      <<: *chain
      BESTFIRST_HEALTH_PORT: "7494"
    volumes: ["catalog:/catalog", "sockets:/sockets"]
    depends_on:
      redis: {condition: service_started}

  redis:
    <<: *confined
    image: redis:7.2-alpine
    restart: unless-stopped
    command: >-
      redis-server --port 0 --unixsocket /sockets/redis --unixsocketperm 700 --dir /tmp --save ""
      --maxmemory 256mb --maxmemory-policy volatile-ttl
    healthcheck:
      test: [CMD, redis-cli, -e, -s, /sockets/redis, ping]
      interval: 5s
    volumes: ["sockets:/sockets"]
    network_mode: none

  # The command line, beside the services: docker compose run --rm cli list
  cli:
    <<: *bestfirst
    profiles: [cli]
    environment:
      BESTFIRST_SERVER: tcp://ingest:7400
      BESTFIRST_KEYS: /keys
      BESTFIRST_KEY: /keys/admin.key
    volumes: ["keys:/keys", "catalog:/catalog"]

volumes:
  catalog:
  keys:
  sockets:
    driver_opts:
      type: tmpfs
      device: tmpfs
      o: uid=10001,gid=10001,mode=0700
