"""Each kind of source as a `Graph`. The files beside the formats' folders serve them all."""
