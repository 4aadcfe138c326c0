"""Metrics, protocols, the gate and the report."""
