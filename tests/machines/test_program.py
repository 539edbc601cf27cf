import dataclasses

import pytest

from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.machines import enumerator as events
from aixi.machines.machine import ARMS, COUNTER_MACHINE, MACHINES, Word
from aixi.machines.program import Program
from aixi.machines.search import StringSearch
from aixi.machines.stochastic import complete_programs


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_machine_codes_satisfy_kraft_inequality(machine):
    for words in (machine.printing, machine.chronological, ARMS):
        assert 0.99 < sum(2**-word.bits for word in words) <= 1
    programs = [Program(text, machine) for text in complete_programs(machine, 13)]
    assert len({program.text for program in programs}) == len(programs) > 100
    assert max(program.bits for program in programs) == 13
    assert sum(2**-program.bits for program in programs) < 1


def test_machine_raises_on_code_violating_kraft():
    words = tuple(Word(name, operation, 2) for name, operation, _ in COUNTER_MACHINE.printing)
    with pytest.raises(InputError, match="prefix-free"):
        dataclasses.replace(COUNTER_MACHINE, printing=words)


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_found_program_text_parses_to_same_program(machine):
    search = StringSearch("0110", machine)
    search.run(300_000, 60, 1, None)
    for event in (events.EXPLAINS, events.HALTS, events.WRITES_1):
        for finding in search.get_best_programs(event):
            program = Program(finding.text, machine)
            assert (program.bits, program.run(length=4)) == (finding.bits, "0110")


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("take 12 INC repeat{last}inc again", "100100001000"),
        ("set 11 while { bit half } halt", "1101"),
        ("set 3 turn set 2 repeat { 1 } turn repeat { 0 } halt", "11000"),
        ("echo echo again data=0110", "0110"),
        ("inc again", ""),
    ],
)
def test_program_run_returns_expected_output(text, output):
    assert Program(text).run() == output


def test_chronological_program_outputs_percept_for_each_action():
    table = "percept[0,0]=1 percept[0,1]=1 percept[1,0]=0 percept[1,1]=0"
    program = Program(f"on(dec inc) sign again {table}", actions=2)
    assert program.trace([1, 1, 0, 0]).symbols == [0, 0, 0, 1]
    assert program.trace([0]).outcome == "out of program"
    with pytest.raises(InputError, match="from 0 to 1"):
        program.trace([2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repaet { 0 }", "did you mean 'repeat'"),
        ("repeat { 0", "ends where '}'"),
        ("repeat 0 }", "where '{'"),
        ("0 again 1", "after the end"),
        ("set x", "needs a number"),
        ("set 0", "at least 1"),
        ("set 9999999999", "limit"),
        ("take", "ends where"),
        ("echo data=012", "only 0s and 1s"),
        ("echo data=0 data=1", "twice"),
        ("0 percept[0,0]=1", "neither data"),
        ("if { " * 5000, "nest"),
    ],
)
def test_program_raises_on_malformed_text(text, cause):
    with pytest.raises(InputError, match=cause):
        Program(text)


def test_program_raises_on_bytes():
    with pytest.raises(InputTypeError):
        Program(b"0 again")


@pytest.mark.parametrize(
    ("machine", "text", "cause"),
    [
        ("counter", "inc while { }", "out of steps"),
        ("counter", "inc while { double }", "out of memory"),
        ("bf", "+ [ > + ]", "out of memory"),
        ("counter", "0 again", "give a length"),
    ],
)
def test_program_run_raises_at_resource_limits(machine, text, cause):
    with pytest.raises(LimitError, match=cause):
        Program(text, machine).run(steps=3_000_000)
