"""What differs between the CPU, which is the host, and a graphics card."""

import torch

# Tests empty this, to run a card's code on the CPU.
HOST_TYPES = {"cpu"}


def is_host(device: torch.device) -> bool:
    """Elsewhere work is queued, and Python must wait for the queue to read any value."""
    return device.type in HOST_TYPES


def card_bytes(device: torch.device) -> int | None:
    """The whole memory of a CUDA card, or None for any other device."""
    if device.type != "cuda":
        return None
    return torch.cuda.get_device_properties(device).total_memory
