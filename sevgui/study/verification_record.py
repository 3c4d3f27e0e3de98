"""The running record of a study: how its trees did on the pairs that a power flow verified."""

from collections.abc import Iterable
from dataclasses import dataclass

VERIFY_SCOPES = ("unsettled", "all")
"""The results to verify: those that are uncertain or not assessed, or all of them."""


@dataclass(frozen=True, kw_only=True)
class VerifiedPair:
    """A tree's answer for one state and one contingency, and the simulated one."""

    severity: str
    model_fingerprint: str
    state_name: str
    state_key: str
    """A digest of the state's measurements."""
    is_stored_state: bool
    """Whether the state is in the study's own table, so that the tree may have learned from it."""
    tree_verdict: str
    simulated_verdict: str
    estimate: float | None
    simulated: float | None
    """None for a collapse."""
    is_in_interval: bool | None
    """None if there is no interval, or no simulated value."""


@dataclass(frozen=True)
class VerificationRecord:
    """The verified pairs of a study. A tree is scored once on each state."""

    pairs: tuple[VerifiedPair, ...] = ()

    def with_pairs(self, pairs: Iterable[VerifiedPair]) -> VerificationRecord:
        """Return a record with `pairs` added, each replacing any of the same tree and state."""
        latest_pairs = {
            (pair.severity, pair.model_fingerprint, pair.state_key): pair for pair in (*self.pairs, *pairs)
        }
        return VerificationRecord(tuple(latest_pairs.values()))
