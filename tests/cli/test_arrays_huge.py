"""More items than a 32-bit count holds, streamed."""

import pytest
from conftest import report

COUNT = 2**31 + 2**20
ROUNDS = COUNT // 256  # in each, every value of a byte comes once


@pytest.mark.parametrize(
    ("args", "key", "expected"),
    [
        ("scan", "last", ROUNDS * sum(range(256))),
        ("select --unique", "counts", [COUNT]),
        ("select --if ne:0", "counts", [255 * ROUNDS]),
        ("partition --if lt:3 --if gt:99", "counts", [3 * ROUNDS, 156 * ROUNDS, 97 * ROUNDS]),
    ],
    ids=["scan", "unique", "select", "partition"],
)
def test_past_32_bits_in_little_memory(args, key, expected):
    results = [report(*args.split(), f"gen:iota:{COUNT}:u8", ranks=ranks) for ranks in (1, 3)]
    for result in results:
        assert (result["count"], result[key]) == (COUNT, expected)
        assert result["peak_memory_bytes"] < 2**29
    assert results[0]["checksum"] == results[1]["checksum"]
