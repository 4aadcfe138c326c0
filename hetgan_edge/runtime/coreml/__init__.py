"""Running an `.mlpackage`: in Core ML on macOS, and elsewhere in an interpreter."""
