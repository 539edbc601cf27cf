import random
import tracemalloc

import numpy as np
import pytest

from aixi.core.errors import InputError, LimitError
from aixi.formats import pomdp_file, wildcard_table
from aixi.formats.pomdp_file import parse_pomdp, read_pomdp, write_pomdp

HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: L R\nobservations: x y\n"
BODY = "T: * identity\nO: * uniform\n"
ALL_FORMS = f"""# A comment: with a colon
{HEAD}start include: a c
T: L
0.33 0.33 0.33
0 1 0
1e-1 .4 0.5
T: R uniform
T:R:b reset
T: R : c : * 0
T: R : c : 0 1.0
O: * : * 0.25 0.75
O: R : b uniform
R: * : * : * : * -1
R: L : a : b 2 3
R: R : b
1 2
3 4
5 6
"""


def to_dense(model):
    """P and R, each [action, state, state′, observation]."""
    pomdp = model.pomdp
    shape = (pomdp.action_count, pomdp.state_count, pomdp.state_count, pomdp.percept_count)
    state, action = np.divmod(pomdp.compute_outcome_rows(), pomdp.action_count)
    tables = np.zeros((2, *shape))
    tables[:, action, state, pomdp.next_states, pomdp.percept_indices] = (
        pomdp.probabilities,
        pomdp.rewards,
    )
    return tables


def test_parse_pomdp_accepts_every_entry_form():
    model = parse_pomdp(ALL_FORMS)
    probabilities, rewards = to_dense(model)
    thirds = [1 / 3] * 3
    expected_transitions = [
        [thirds, [0, 1, 0], [0.1, 0.4, 0.5]],
        [thirds, [0.5, 0, 0.5], [1, 0, 0]],
    ]
    assert probabilities.sum(axis=3) == pytest.approx(np.array(expected_transitions))
    assert probabilities[1, 0] * 3 == pytest.approx(
        np.array([[0.25, 0.75], [0.5, 0.5], [0.25, 0.75]])
    )
    assert rewards[0, 0].tolist() == [[-1, -1], [2, 3], [-1, -1]]
    assert rewards[1, 1].tolist() == [[1, 2], [0, 0], [5, 6]]
    assert (model.discount, model.actions) == (0.9, ("L", "R"))


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: a c", [1, 0, 1]),
        ("start: 0 1", [1, 1, 0]),
        ("start: 0 1 2", [1, 1, 1]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start:\n0.25, 0.75, 0", [1, 3, 0]),
        ("start: 0.333 0.333 0.333", [1, 1, 1]),
        ("start include: 1 c", [0, 1, 1]),
        ("Start Exclude : a", [0, 1, 1]),
    ],
)
def test_parse_pomdp_accepts_every_start_form(line, start):
    actual = parse_pomdp(f"{HEAD}{line}\n{BODY}").pomdp.start
    assert actual == pytest.approx(np.array(start) / sum(start))


def test_start_with_two_integers_and_two_states_is_a_distribution():
    text = HEAD.replace("a b c", "2") + "start: 0 1\n" + BODY
    assert parse_pomdp(text).pomdp.start.tolist() == [0, 1]


def test_costs_are_negated():
    assert (
        to_dense(parse_pomdp(ALL_FORMS.replace("reward", "cost")))[1]
        == -to_dense(parse_pomdp(ALL_FORMS))[1]
    ).all()


@pytest.mark.parametrize("newline", ["\r\n", "\r", " \t\n\n"])
def test_read_pomdp_accepts_bom_and_any_line_ending(newline, tmp_path):
    path = tmp_path / "model.pomdp"
    path.write_bytes(ALL_FORMS.replace("\n", newline).encode("utf-8-sig") + b"# caf\xe9")
    assert (to_dense(read_pomdp(path)) == to_dense(parse_pomdp(ALL_FORMS))).all()


@pytest.mark.parametrize(
    "text", [ALL_FORMS, ALL_FORMS.replace("reward", "cost"), HEAD.replace("a b c", "1") + BODY]
)
def test_write_pomdp_round_trips(text, tmp_path):
    model = parse_pomdp(text)
    write_pomdp(model, tmp_path / "copy.pomdp")
    copy = read_pomdp(tmp_path / "copy.pomdp")
    assert to_dense(copy) == pytest.approx(to_dense(model), abs=1e-15)
    assert copy.pomdp.start == pytest.approx(model.pomdp.start)
    assert (copy.states, copy.cost, copy.discount) == (model.states, model.cost, model.discount)


@pytest.mark.parametrize("seed", range(30))
def test_later_entries_override_as_in_a_dense_array(seed):
    rng, rewards, lines = np.random.default_rng(seed), np.zeros((2, 3, 3, 2)), []
    for _ in range(12):
        given = [
            rng.choice(["*", *map(str, range(n))]) for n in rewards.shape[: rng.integers(2, 5)]
        ]
        block = rng.integers(-1, 3, rewards.shape[len(given) :])
        rewards[tuple(slice(None) if index == "*" else int(index) for index in given)] = block
        lines.append(f"R: {' : '.join(given)} {' '.join(map(str, block.flat))}")
    text = f"{HEAD}T: * uniform\nO: * uniform\n" + "\n".join(lines)
    assert (to_dense(parse_pomdp(text))[1] == rewards).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "horizon: 5\n" + BODY, "line 6: unknown keyword 'horizon'"),
        (HEAD + "horizon 5\n" + BODY, "line 6: .*'5' cannot be a name"),
        (HEAD + BODY + "Q: L : a 1", "line 8: unknown keyword 'Q'"),
        (HEAD + BODY + "the end", "line 8: unknown keyword 'the'"),
        (HEAD + BODY + "T: L : d : a 1", "line 8: unknown state 'd'"),
        (HEAD + BODY + "T: L : 3 : a 1", "line 8: there is no state 3"),
        (HEAD + BODY + "T: L : a\n0.5 0.5", "line 8: expected 3 numbers, but found 2"),
        (HEAD + BODY + "T: L\n1 0 0\n0.3 0.3 0.3\n0 0 1", "line 10: the row T: L : b sums to 0.9,"),
        (HEAD + BODY + "O: L : a 0.85 0.14", "line 8: the row O: L : a sums to 0.99"),
        (HEAD + BODY + "O: L : a 1.5 -0.5", "line 8: a probability must lie"),
        (HEAD + BODY + "O: L : a 0,5 0,5", "line 8: expected a number, not '0,5'"),
        (HEAD + BODY + "O: L identity", "line 8: expected probabilities"),
        (HEAD + BODY + "R: L : a : * : * nan", "line 8: nan is not a number"),
        (HEAD + BODY + "R: L : a : * : * : x 1", "line 8: R: takes at most 4"),
        (HEAD + BODY + "R: L :", "line 8: one of the states is missing"),
        (HEAD + BODY + "states: 4", "line 8: states is declared twice"),
        (HEAD + "T: L identity\nO: * uniform", "line 3: no entry gives the row T: R : a"),
        (HEAD + "start: 0.5 0.2 0.1\n" + BODY, "line 6: start sums to 0.8"),
        (HEAD + "T: * reset\nstart: a\n", "line 7: start must come before"),
        (HEAD.replace("a b c", "a b a") + BODY, "line 3: two of the states are named 'a'"),
        (HEAD.replace("0.9", "1.1") + BODY, "line 1: the discount must lie"),
        (BODY + HEAD, "line 1: 'states:' is not declared before"),
        ("", "'discount:' is not declared"),
    ],
)
def test_parse_errors_name_line_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_pomdp(text)


@pytest.mark.parametrize(
    "text",
    [
        HEAD.replace("a b c", "9" * 5000),
        HEAD.replace("a b c", "10000").replace("L R", "10000"),
        HEAD.replace("a b c", "10000") + "T: * uniform\nO: * uniform",
        HEAD.replace("a b c", "100").replace("x y", "2000") + "T: * uniform\nO: * uniform",
    ],
    ids=["states", "rows", "transitions", "outcomes"],
)
def test_parse_pomdp_raises_past_size_limits(text):
    with pytest.raises(LimitError, match="limit"):
        parse_pomdp(text)


def test_parse_pomdp_keeps_sparse_tables_sparse():
    body = "T: * uniform\nT: * : * : * 0\nT: * identity\nO: * : * : x 1\nR: * : * : * : * 1"
    assert len(parse_pomdp(HEAD.replace("a b c", "50000") + body).pomdp.rewards) == 100_000


def test_fuzzed_text_gives_a_valid_model_or_input_error():
    rng = random.Random(0)
    words = ALL_FORMS.replace(":", " : ").replace("\n", " \n ").split(" ")
    loaded = 0
    extras = [*words, "", "-1", "1e999", "²", "٣", "\0", "start", "exclude", "9" * 40, "*", ","]
    for _ in range(1500):
        changed = words[: rng.choice([None] * 5 + [rng.randrange(1, len(words))])]
        for _ in range(rng.randint(1, 3)):
            index = rng.randrange(len(changed))
            changed[index : index + rng.randint(0, 2)] = [rng.choice(extras)]
        try:
            model = parse_pomdp(" ".join(changed))
        except InputError as error:
            assert "\n" not in str(error)
            continue
        loaded += 1
        probabilities, rewards = to_dense(model)
        assert np.allclose(probabilities.sum(axis=(2, 3)), 1) and probabilities.min() >= 0
        assert np.isfinite(rewards).all() and np.isclose(model.pomdp.start.sum(), 1)
    assert loaded > 50


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("* - 5", [-5, -5]),
        ("*-5", [-5, -5]),
        ("*5", [5, 5]),
        ("1-2", [0, -2]),
        ("1-\n2e-1", [0, -0.2]),
        ("y+2", [0, 2]),
        ("y : -2", [0, -2]),
    ],
)
def test_parse_pomdp_splits_tokens_as_cassandras_lexer(entry, expected):
    model = parse_pomdp(f"{HEAD}{BODY}R: * : * : * : {entry}\nO: * uniform")
    assert to_dense(model)[1, 0, 0, 0].tolist() == expected


def test_declared_names_take_precedence_over_keywords_and_numbers():
    head = HEAD.replace("a b c", "Uniform 1-2 -")
    assert parse_pomdp(f"{head}start: Uniform\n{BODY}").pomdp.start.tolist() == [1, 0, 0]
    assert parse_pomdp(f"{head}start: 1-2\n{BODY}").pomdp.start.tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="could be the keyword or the state"):
        parse_pomdp(f"{head}start: Uniform\n{BODY}".replace("Uniform", "uniform"))


@pytest.mark.parametrize("seed", range(20))
def test_transition_entries_override_as_in_a_dense_array(seed, monkeypatch):
    for module in (pomdp_file, wildcard_table):
        monkeypatch.setattr(module, "BATCH_SIZE", 4)
    rng, expected, lines = np.random.default_rng(seed), np.zeros((2, 3, 3)), []
    for _ in range(8):
        given = [rng.choice(["*", "*", *map(str, range(n))]) for n in (2, 3, 2)]
        index = tuple(slice(None) if token == "*" else int(token) for token in given)
        expected[index] = value = rng.choice([0, 0.125, 0.25])
        lines.append(f"T: {' : '.join(given)} {value}")
    expected[..., 2] = 1 - expected[..., :2].sum(axis=2)
    lines += [f"T: {a} : {s} : 2 : {expected[a, s, 2]}" for a, s in np.ndindex(2, 3)]
    actual = to_dense(parse_pomdp(f"{HEAD}O: * uniform\n" + "\n".join(lines)))[0].sum(axis=3)
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    "overrides",
    [
        "T: L identity\nT: R identity",
        "".join(f"T: * : {state} : * 0\nT: * : {state} : 0 1\n" for state in range(3000)),
        "".join(f"T: * : * : {state} {int(state == 0)}\n" for state in range(3000)),
    ],
    ids=["actions", "rows", "columns"],
)
def test_overridden_wildcards_are_not_expanded(overrides):
    tracemalloc.start()
    parse_pomdp(f"{HEAD.replace('a b c', '3000')}O: * uniform\nT: * uniform\n{overrides}")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_write_pomdp_raises_instead_of_writing_an_unreadable_file(tmp_path, monkeypatch):
    model = parse_pomdp(ALL_FORMS)
    monkeypatch.setattr(pomdp_file, "MAX_CHARACTERS", 100)
    with pytest.raises(LimitError):
        write_pomdp(model, tmp_path / "copy.pomdp")
    assert not list(tmp_path.iterdir())


def test_write_pomdp_replaces_only_its_own_output_without_force(tmp_path):
    model, path = parse_pomdp(ALL_FORMS), tmp_path / "model.pomdp"
    path.write_text(ALL_FORMS)
    with pytest.raises(InputError, match="force"):
        write_pomdp(model, path)
    write_pomdp(model, path, force=True)
    write_pomdp(parse_pomdp(ALL_FORMS.replace("0.9", "0.5")), path)
    assert read_pomdp(path).discount == 0.5
