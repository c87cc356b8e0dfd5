"""Tells whether some of the model's bytes have changed, with no copy to compare them to."""

from physics_tasks.jit.control import Variable, loop, section
from physics_tasks.jit.graph import current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.records import Byte, LaneBits
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int

_CHAINS = 10  # Independent ones hide the multiply's latency.


def _mix(state: Bits, words: Bits | Int) -> Bits:
    """A bijection of each, so that a change to one word always changes the checksum."""
    state = (state + words) * 0x2C1B3C6D
    return state ^ state >> 15


@subroutine
def checksum(start: Int, size: Int, seed: Bits) -> Bits:
    """Of `size` bytes from an address."""
    step, end = 4 * current().width, start + size
    place, chains = Variable(start), [Variable(seed + 1 + number) for number in range(_CHAINS)]
    for count in (_CHAINS, 1):
        with section("repeat") as reading:
            reading.go_on_if(~((here := place.value) + count * step > end))
            for number, chain in enumerate(chains[:count]):
                chain.value = _mix(chain.value, LaneBits().at(here)[number])
            place.value = here + count * step
    for address in loop(end, place.value):
        chains[0].value = _mix(chains[0].value, Byte().at(address)[0])
    # Each factor is odd, so the sum changes with any one chain.
    return sum((chain.value * (2 * number + 3) for number, chain in enumerate(chains)), seed)
