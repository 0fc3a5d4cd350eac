# Set up:  docker compose run --rm morrow init
# Start:   docker compose up -d
# Any other command runs like the first: docker compose run --rm morrow status
#
# The settings and the vault are in ./data, which must belong to the user below: 1000, unless you set HOST_UID.
name: morrow

x-always: &always
  restart: unless-stopped
  init: true
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-morrow: &morrow
  <<: *always
  build: .
  user: "${HOST_UID:-1000}:${HOST_GID:-1000}"
  # Each service waits here until `init` has made the home, and then runs its command.
  entrypoint: [morrow, await-init, --]
  environment: &environment
    MORROW_REDIS__URL: redis://redis:6379/0
  volumes:
    - ./data:/home/morrow/data
    # Downloaded models. A home that an earlier release made here is used until ./data has settings.
    - home:/home/morrow/home
  depends_on:
    redis: {condition: service_healthy}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  redis:
    <<: *always
    image: redis:7.4-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --save, ""]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      retries: 24

  # Beat, both workers, the web app and the watcher. In one container they share their memory.
  web:
    <<: *morrow
    image: &image morrow:local
    command: [morrow, up]
    environment:
      <<: *environment
      MORROW_WEB__HOST: 0.0.0.0
      MORROW_WEB__PORT: "8765"
    ports: ["127.0.0.1:8765:8765"]
    # The watcher has to be up to say that Redis is down.
    depends_on: []

  flower:
    <<: *morrow
    command: [morrow, flower, --address, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:5555:5555"]

  morrow:
    <<: *morrow
    # `docker compose build` skips a service that has a profile, so this one shares an image that it does build.
    image: *image
    profiles: [commands]
    entrypoint: [morrow]
    command: [--help]
    restart: "no"

volumes:
  home:
  redis:
