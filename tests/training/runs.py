"""Stopping a run, and comparing what two runs learnt."""

import torch

from hetgan_edge import load_network


def changed(first, second):
    before, after = (load_network(path).state_dict() for path in (first, second))
    return {name for name in before if not torch.equal(before[name], after[name])}


def stop_at(step):
    def progress(activity, _):
        if activity.split(",")[0].endswith(f"step {step}"):
            raise KeyboardInterrupt

    return progress
