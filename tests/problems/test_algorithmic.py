import itertools
import math
import random

import pytest

import aixi
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.problems.algorithmic import Enumeration, levin_search, mixture_prior, speed_prior

STEPS = 100_000
SHORT = ["".join(bits) for n in range(4) for bits in itertools.product("01", repeat=n)]
KINDS = ("prefix", "plain", "monotone")


def noise(length):
    return "".join(random.Random(length).choices("01", k=length))


@pytest.mark.parametrize("machine", ["counter", "bf"])
def test_complexities_and_priors_satisfy_inequalities(machine):
    searches = {x: Enumeration(x, machine=machine).run(bits=16) for x in SHORT}
    priors = {x: search.prior() for x, search in searches.items()}
    assert sum(2 ** -search.shortest().bits for search in searches.values()) <= 1
    for x, search in searches.items():
        prefix, plain, monotone = map(search.shortest, KINDS)
        assert prefix.run() == plain.run() == monotone.run() == x
        assert prefix.bits >= plain.bits >= monotone.bits >= priors[x].bits
        assert priors[x].lower + priors[x].unresolved <= 1
        if len(x) < 3:
            after = [priors[x + b].lower for b in "01"]
            assert sum(after) < priors[x].lower
            assert [priors[x].lower * priors[x].next[b] for b in "01"] == pytest.approx(after)


def test_bounds_are_monotone_and_resumed_search_matches():
    search, string = Enumeration("100111000011"), "100111000011"
    budgets = [1, 30, 1000, 30_000, 400_000, 1_000_000]
    priors, bits = [], []
    for total, before in zip(budgets, [0, *budgets], strict=False):
        priors.append(search.run(total - before).prior())
        bits.append(search.shortest("monotone").bits)
        assert priors[-1] == aixi.universal_prior(string, total)
        assert priors[-1].steps <= total
    for earlier, later in itertools.pairwise(priors):
        assert earlier.lower <= later.lower
        assert earlier.lower + earlier.unresolved >= later.lower + later.unresolved
    assert bits == sorted(bits, reverse=True)
    assert bits[0] > bits[-1]


@pytest.mark.parametrize("length", [40, 1000])
def test_literal_program_bounds_complexity_of_noise(length):
    string = noise(length)
    search = Enumeration(string).run(STEPS)
    prefix, plain, monotone = map(search.shortest, KINDS)
    assert plain.bits == monotone.bits == length + 7
    assert length + 7 < prefix.bits <= length + 2 * math.log2(length) + 12
    for program in (prefix, plain, monotone, aixi.shortest_program(string, STEPS, machine="bf")):
        assert (program.run(), program.found) == (string, False)
        assert "no shorter program" in str(program)
    prior = search.prior()
    assert (prior.found, prior.bits, prior.next) == (False, length + 7, {"0": 0.5, "1": 0.5})


def test_complexity_of_zeros_grows_logarithmically():
    found = [aixi.shortest_program("0" * 4**k, 10 * 4**k + STEPS) for k in range(3, 8)]
    assert [program.bits for program in found] == [11 + 4 * k for k in range(3, 8)]
    assert found[-1].run() == "0" * 4**7


def test_complexity_of_string_given_itself_is_small():
    string = noise(200)
    found = aixi.shortest_program(string, STEPS, given=string)
    assert (found.bits, found.run()) == (12, string)


def test_machines_differ_by_a_constant():
    def gap(string):
        counter, bf = (aixi.universal_prior(string, 10**6, machine=m) for m in ("counter", "bf"))
        return bf.bits - counter.bits

    for family in (lambda n: "0" * n, lambda n: "01" * n, noise):
        assert gap(family(30)) == pytest.approx(gap(family(120)), abs=0.5)


def test_universal_prior_predicts_and_reports_missing_mass():
    prior = aixi.universal_prior("001" * 5, STEPS)
    assert prior.programs[0].text == "0 0 1 again"
    assert prior.next["0"] > 0.95
    assert sum(aixi.universal_prior("0", STEPS).next.values()) < 0.9
    assert sum(aixi.universal_prior("", 1).normalized().values()) == pytest.approx(1)


def test_levin_search_and_speed_prior_match_expected():
    best = levin_search("01" * 8, STEPS)
    assert (best.text, best.kt, best.exact) == ("0 1 again", 9 + math.log2(23), True)
    assert not levin_search(noise(40), STEPS).exact
    # The program above alone gives 2^−9 in each phase from 9 + 5 on.
    assert 2**-9 * 2**-13 <= speed_prior("01" * 8, STEPS) < aixi.universal_prior("01" * 8).lower
    assert speed_prior("01" * 8, STEPS) > 10 * speed_prior("01" * 200, STEPS)


def test_mixture_prior_is_within_constant_of_universal_prior():
    for string in ("0", "0" * 50, "01" * 20, noise(8), noise(100)):
        mixture, prior = mixture_prior(string, bits=14), aixi.universal_prior(string, STEPS)
        assert 1 / 8 < mixture.lower / prior.lower < 4
    assert mixture.programs[0].text == "echo again"


def test_search_results_match_across_workers_and_cluster():
    distributed = pytest.importorskip("distributed")
    expected = aixi.universal_prior("0010", 2_000_000, workers=1)
    assert expected.searched_bits > 20
    assert aixi.universal_prior("0010", 2_000_000, workers=2) == expected
    with distributed.LocalCluster(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        search = Enumeration("0010")
        for _ in range(2):
            search.run(1_000_000, scheduler=cluster.scheduler_address)
    assert search.prior() == expected


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"steps": 0}, InputError),
        ({"steps": -5}, InputError),
        ({"steps": 10**14}, LimitError),
        ({"steps": 1.5}, InputTypeError),
        ({"string": "012"}, InputError),
        ({"string": [0, 1]}, InputTypeError),
        ({"string": "0" * 1_000_001}, LimitError),
        ({"given": "ab"}, InputError),
        ({"machine": "turing"}, InputError),
        ({"kind": "short"}, InputError),
        ({"workers": 0}, InputError),
    ],
)
def test_invalid_input_raises_input_error(settings, error):
    with pytest.raises(error):
        aixi.shortest_program(**{"string": "01", **settings})
