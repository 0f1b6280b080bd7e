"""The live service: MQTT in and out, with health, metrics and data over HTTP."""
