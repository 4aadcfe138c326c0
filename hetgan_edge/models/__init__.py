"""The networks, and the bundled weights."""
