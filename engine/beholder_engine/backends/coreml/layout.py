"""The sizes that are fixed when a package is built."""

from beholder_engine.families.architecture import DecoderNetwork

MOST_ROWS = 128  # in one call
LONGEST_CONTEXT = 8192  # a state's shape cannot change, so each conversation takes this much from the start


def state_shape(network: DecoderNetwork) -> tuple[int, int, int, int, int]:
    shape = network.attention
    return network.layers, 1, shape.kv_heads, min(shape.max_positions, LONGEST_CONTEXT), shape.head_size
