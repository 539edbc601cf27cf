"""AIXItl: among length- and time-bounded programs with valid claims, follow the highest claim."""

from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, override

from gymnasium import Space

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools
from aixi.core.errors import InputError, LimitError, validate_finite_float, validate_integer
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.machines.candidate_programs import (
    CLAIM_BITS,
    CLAIM_SCALE,
    MIN_PROGRAM_BITS,
    CandidateProgram,
    enumerate_program_bodies,
    run_body,
)
from aixi.machines.proof_search import ProofSearch
from aixi.machines.proofs import Environment, Proof, Situation, proves_valid
from aixi.models.program_mixture.windowed import build_windowed_environment, count_situations

MAX_ACTIONS = 16
MAX_LENGTH = 28
MAX_MEMORY = 4
MAX_SITUATIONS = 2000
TARGET_SITUATIONS = 300
MAX_DISCOUNT = 0.99
SHOWN_CLAIMS = 5


class Claim(NamedTuple):
    value: float
    """Exact, because it is a multiple of 1/32."""
    action: int
    program: CandidateProgram


def find_verified_programs(
    xi: Environment, actions: int, length: int, steps: int, proof_length: int
) -> list[CandidateProgram]:
    """The programs of up to ``length`` bits with a proof of VA of up to ``proof_length`` bits.

    Programs that could never be selected are omitted: one that claims less than another with the
    same body, and one that is equivalent to a shorter one.
    """
    search = ProofSearch(xi, proof_length)
    situations = search.invariant
    proofs: dict[tuple[int, ...], Proof] = {}
    behaviours, verified = set(), []
    for body in enumerate_program_bodies(length):
        claims, policy = zip(*(run_body(body, s, actions, steps) for s in situations), strict=True)
        if not any(claims) or (claims, policy) in behaviours:
            continue
        behaviours.add((claims, policy))
        if policy not in proofs:
            proofs[policy] = search.find_strongest_proof(dict(zip(situations, policy, strict=True)))
        proof = proofs[policy]
        bound = min(proof.lemmas[s] for s, claim in zip(situations, claims, strict=True) if claim)
        program = CandidateProgram(
            body, min((bound << CLAIM_BITS) >> proof.precision, CLAIM_SCALE - 1)
        )
        run = partial(program.run, actions=actions, max_steps=steps)
        if proof.bits <= proof_length and proves_valid(proof, run, xi):
            verified.append(program)
    return verified


class AIXItl(BaseAgent):
    """``length`` is l, ``steps`` is t and ``proof_length`` is l_P.

    Rewards are binarised: 1 above ``threshold``, otherwise 0. ξ and the programs condition on the
    actions and rewards of the last ``memory`` cycles, and no observations.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        *,
        length: int = 20,
        steps: int = 8,
        proof_length: int = 4096,
        memory: int | None = None,
        discount: float = 0.5,
        threshold: float = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        actions = validate_integer("the number of actions", self.actions.count, maximum=MAX_ACTIONS)
        validate_integer("length", length, MIN_PROGRAM_BITS, MAX_LENGTH)
        validate_integer("proof_length", proof_length)
        self.steps = validate_integer("steps", steps)
        self.threshold = validate_finite_float("the threshold", threshold)
        if not 0 <= validate_finite_float("the discount", discount) <= MAX_DISCOUNT:
            raise InputError(f"the discount must be from 0 to {MAX_DISCOUNT}, not {discount}")
        if memory is None:
            memory = max(m for m in (1, 2, 3) if count_situations(actions, m) <= TARGET_SITUATIONS)
        self.memory = validate_integer("memory", memory, maximum=MAX_MEMORY)
        if count_situations(actions, memory) > MAX_SITUATIONS:
            raise LimitError(
                f"a memory of {memory} cycles makes over {MAX_SITUATIONS:,} situations, the limit"
            )
        xi = build_windowed_environment(actions, memory, Fraction(str(float(discount))))
        self.programs = find_verified_programs(xi, actions, length, steps, proof_length)
        self.situation: Situation = ()

    def compute_claims(self) -> list[Claim]:
        """Each admitted program's claim now: the highest, then the shortest program's, first."""
        claims = []
        for program in self.programs:
            flag, action = run_body(program.body, self.situation, self.actions.count, self.steps)
            claims.append(Claim(program.numerator * flag / CLAIM_SCALE, action, program))
        return sorted(claims, key=lambda claim: -claim.value)

    @override
    def explain(self) -> Explanation:
        claims = self.compute_claims()
        lines = [
            f"  {value:.3f}  action {self.actions.label(action)}  {program.text}"
            for value, action, program in claims[:SHOWN_CLAIMS]
        ]
        return Explanation.of(
            f"AIXItl: {len(self.programs):,} programs have a proof that they never overclaim",
            details=["Highest claims now:", *lines],
            action_values={self.actions.label(a): value for value, a, _ in claims[::-1]},
        )

    @override
    def _start(self, observation: int) -> None:
        pass

    @override
    def _act(self, legal: Bools) -> int:
        best = next((action for _, action, _ in self.compute_claims() if legal[action]), None)
        return self._random_action(legal) if best is None else best

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        cycle = action, int(percept.reward > self.threshold)
        self.situation = (*self.situation, cycle)[-self.memory :]


aixitl = AIXItl
