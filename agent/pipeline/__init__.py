"""The deterministic layer: tick, senses, wake, settle and sensors. It uses no model."""
