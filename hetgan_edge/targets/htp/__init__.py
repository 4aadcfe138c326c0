"""Qualcomm's NPU, the HTP."""
