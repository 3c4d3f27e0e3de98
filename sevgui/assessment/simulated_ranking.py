"""The ranking of a verified state, whose verdicts and order rest on the simulated severities."""

from collections.abc import Mapping
from dataclasses import replace

from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.ranking import ContingencyRanking, RankingEntry
from sevgui.assessment.security.simulated_verdicts import classify_simulated
from sevgui.grid.verification.study_network import SimulatedSeverity


def apply_simulated_severities(
    ranker: ContingencyRanker, ranking: ContingencyRanking, simulated: Mapping[str, SimulatedSeverity]
) -> ContingencyRanking:
    """Return `ranking` with the `simulated` severities, classified by the criteria of `ranker`."""

    def update_entry(entry: RankingEntry) -> RankingEntry:
        severity = entry.model.severity
        if severity not in simulated:
            return entry
        security_result = entry.security_result
        if security_result:
            security_result = classify_simulated(ranker.classifiers[severity].criterion, simulated[severity])
        return replace(entry, simulated=simulated[severity], security_result=security_result)

    return replace(ranking, entries=sorted(map(update_entry, ranking.entries), key=ranker.get_sort_key))
