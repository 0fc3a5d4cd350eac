# For a second host. Put the variables below in deploy/.env, then:
#   docker compose --file deploy/watchdog.compose.yml up --detach
name: morrow-watchdog
services:
  watchdog:
    build: ..
    entrypoint: [morrow, watchdog]
    command: []
    environment:
      MORROW_WATCHDOG_URL: ${MORROW_WATCHDOG_URL:?the address of Morrow's /health}
      MORROW_WATCHDOG_ALERT: ${MORROW_WATCHDOG_ALERT:?one or more Apprise URLs}
      MORROW_WATCHDOG_HEARTBEAT: ${MORROW_WATCHDOG_HEARTBEAT:-}
    # So that it can use a tunnel or private network that ends on this host. It listens on nothing.
    network_mode: host
    init: true
    restart: unless-stopped
    logging:
      driver: json-file
      options: {max-size: 5m, max-file: "3"}
