import pytest

from aixi import InputError
from aixi.problems.minimization.output_parser import parse_quantity
from aixi.problems.minimization.units import UnitConverter


def convert_lines(lines):
    converter = UnitConverter()
    return [converter.convert_quantity(parse_quantity(line)) for line in lines]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["p95: 850ms", "−1.5e-1 s", "900 µs", "0"], [850, -150, 0.9, 0]),
        (["50 Seconds", "1 minute", "2m", "1m2.5s", "1 hour, 2 min"], [50, 60, 120, 62.5, 3720]),
        (["900", "1.2K", "3M", "1.5 million", "1,200", "2 k"], [900, 1200, 3e6, 1.5e6, 1200, 2000]),
        (["512 bytes", "2 KiB", "1.5MB"], [512, 2048, 1.5e6]),
        (["900 MB/s", "1.2 GB/s", "6 GB per minute"], [900, 1200, 100]),
        (["900 req/s", "1.2K req/s"], [900, 1200]),
        (["$900", "cost: $1.2k", "-$5"], [900, 1200, -5]),
        (["1.2 km", "850 m"], [1.2, 0.85]),
        (["time (ms): 850", "time (s): 1.2"], [850, 1200]),
        (["2 errors", "1 error"], [2, 1]),
        (["300 K", "290 K"], [300, 290]),
        (["loss: 0.25.", "loss=3 (best)"], [0.25, 3]),
    ],
)
def test_results_are_converted_to_the_first_unit(lines, expected):
    assert convert_lines(lines) == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["850", "1.2 s"],
        ["1.2 s", "850"],
        ["85%", "0.9"],
        ["3 it/s", "2 s/it"],
        ["$5", "€4"],
        ["3 feet", "2 yards"],
        ["900M", "1.2B"],
        ["1,5"],
        ["1:30"],
    ],
)
def test_incomparable_or_ambiguous_results_raise(lines):
    with pytest.raises(InputError):
        convert_lines(lines)


@pytest.mark.parametrize("line", ["", "done", "step 3 loss 0.5", "5 s, 6 s", "v1.2.3"])
def test_line_without_exactly_one_number_has_no_quantity(line):
    assert parse_quantity(line) is None
