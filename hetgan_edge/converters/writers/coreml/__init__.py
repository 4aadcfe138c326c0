"""Core ML's ML Program, in an `.mlpackage`."""
