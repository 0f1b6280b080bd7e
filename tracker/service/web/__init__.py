"""HTTP: probes, metrics, REST and the live floor view, and who may read them."""
