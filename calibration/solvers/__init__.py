"""Finding a camera's lens and pose: from a board, from known points, or from people."""
