"""What a message may hold. Each limit is far above real use; docs/messages.md lists them."""

MAX_PAYLOAD_BYTES = 32 * 2**20
MAX_CONTAINERS = 500_000  # JSON objects and arrays in one message
MAX_VALUES = 4_000_000  # likewise, of any type
MAX_XML_TAGS = 500_000  # in one message, and as many attributes
MAX_XML_DEPTH = 32
MAX_BOXES = 10_000  # in one message
MAX_CATEGORIES = 2_048  # in one scene
MAX_NAME_LENGTH = 64
MAX_COORDINATE = 1e6  # pixels, or metres from a sensor
MIN_EXTENT = 1e-6  # likewise
MAX_EMBEDDING_LENGTH = 4_096
MAX_METADATA_BYTES = 8_192  # of one detection, embeddings aside
MAX_METADATA_DEPTH = 8
