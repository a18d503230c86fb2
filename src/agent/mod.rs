//! The run loop, its configuration, the outbox and MQTT.
