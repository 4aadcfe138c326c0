"""A legalised `Graph` as the bytes of each format."""
