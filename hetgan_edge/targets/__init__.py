"""The back ends that `convert --target` writes for, and their makers' compilers."""
