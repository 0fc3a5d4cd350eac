"""Health, alerts, the heartbeat and the watchdog."""
