"""The operations that machines are made of, and the layout of a running program.

A program is a set of cells, each read from the program tape when it is first needed. A machine
chooses some of the operations and gives each a code word: see ``machine.py``.
"""

# Operations that write a signal.
ZERO, ONE, BIT, SIGN, SHOW, LAST, ECHO = range(7)
# Operations that open a block, and the one that closes it.
REPEAT, WHILE, IF, FOREVER, END = range(7, 12)
# Operations on the counters or the work tape.
INC, DEC, CLEAR, DOUBLE, HALF, ADD, SWAP, TURN, LEFT, RIGHT, INPUT, ROTATE, PASS = range(12, 25)
# Operations that consult a further cell.
SET, TAKE, COIN, STEP, ON = range(25, 30)
HOLD, FAIL, HALT = range(30, 33)
BLOCKS = (REPEAT, WHILE, IF, FOREVER)

# What a cell holds. Each kind has its own prefix code.
INSTRUCTION, ARM, NUMBER, DATUM, SUCCESSOR, PERCEPT = range(6)

# Why a run stopped.
REACHED, MISMATCH, HALTED, NEEDS_CELL, OUT_OF_STEPS, OUT_OF_MEMORY = range(6)

# A state is a row of integers. First, the account of the run so far:
BITS, CHARGE, CELLS_READ, PATH_HASH, STAGE, POSITION, STEPS, LAST_OUTPUT_STEP, MAX_OUTPUT_DELAY = (
    range(9)
)
OUTPUT, EVENT = 9, 10
# Then all that the future depends on, ending with the counters and the stack of open blocks.
HIGHEST, DATA_INDEX, INPUT_INDEX, STOP_POSITION = range(11, 15)
# A new episode clears everything from here on.
IDLE_PASSES, ROTATION, ADDRESS, HEAD, DEPTH, COUNTERS = range(15, 21)

# The shape of a machine, as the interpreter sees it.
ACTIONS, MODULUS, COUNTER_COUNT, SECOND_COUNTER = range(4)

SIGNALS = 16
"""The rows of the percept table and of the successor table."""
MAX_NESTING = 12
MAX_COUNTER = 2**60
MAX_IDLE_PASSES = 2
UNREAD = -1
ANY = -1
"""In place of an expected output: whatever is written is right."""
NEW_EPISODE = -1
"""In place of an action: the program starts again, keeping the cells that it has read."""

# Cell 0 holds the first instruction and the two tables follow. Then the n-th cell read owns a
# block: what comes next, its body or operand or arms, and last the n-th bit of data.
# A cell that has been read is the word value·2³² + the address of its block.
VALUE_SHIFT = 32
BLOCK_MASK = 2**VALUE_SHIFT - 1
