"""The live floor view, and who may read it and the rest of the HTTP interface."""
