"""A static page that runs an exported model in the visitor's browser."""
