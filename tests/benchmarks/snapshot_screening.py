"""Count the false "secure" verdicts on new snapshots, and the pairs that need a power flow.

    python tests/benchmarks/snapshot_screening.py nordic.raw --sink "area CENTRAL"
    python tests/benchmarks/snapshot_screening.py rts_gmlc.m --profiles rts_gmlc_load.csv rts_gmlc_wind.csv

The snapshots are the states of a run with another seed, written as MATPOWER files; that run's table is the
truth. The goals, over 200 snapshots: no more false "secure" verdicts than the confidence allows, and at most
10 % of the pairs simulated. `--states`, `--snapshots` and `--worst` scale the run down.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from network_year import report_duration


def write_snapshots(document, directory):
    from sevgui.grid.control.matpower_writer import format_matpower_case

    for index, name in enumerate(document.network.states.names):
        (directory / f"{name}.m").write_text(
            format_matpower_case(document.network.rebuild_state(index), name)
        )


def report_results(document, truth, screened, verified):
    """Print the counts over all pairs that apply. `truth` is the table of the snapshots' own run."""
    from sevgui.assessment.security.criteria import compute_true_distances

    counts = Counter()
    for severity in document.models:
        distances = compute_true_distances(document, severity, table=truth)
        is_insecure = distances.filled(0) < 0
        counts["pairs that apply"] += distances.count()
        counts["truly insecure"] += is_insecure.sum()
        counts.update(f"called {verdict}" for verdict in screened[f"{severity} verdict"][~distances.mask])
        counts["simulated"] += (verified[f"{severity} basis"] == "simulation").sum()
        counts['false "secure"'] += (is_insecure & (verified[f"{severity} verdict"] == "secure")).sum()
    for label, count in counts.items():
        print(f"{label}: {count:,} ({100 * count / counts['pairs that apply']:.1f} %)")
    allowed_count = (1 - document.assessment_settings.confidence) * counts["pairs that apply"]
    print(f'false "secure" that the confidence allows: {allowed_count:.1f}')
    reasons = Counter(
        reason
        for severity in document.models
        for reason in screened.loc[screened[f"{severity} verdict"] == "not assessed", f"{severity} reason"]
    )
    for reason, count in reasons.most_common(5):
        print(f"not assessed, {count:,}: {reason[:200]}")


def run_benchmark(arguments):
    import sevgui

    options = {name: getattr(arguments, name) for name in ("sink", "profiles", "workers")}
    options["indices"] = arguments.index or ["margin"]
    with report_duration("simulating and training"):
        study = sevgui.simulate(arguments.case, worst=arguments.worst, states=arguments.states, **options)
    study = study.with_criteria(arguments.required_margin, arguments.confidence)
    print(f"{len(study.models)} trees; not trained: {study.untrained}")
    outages = [contingency.name for contingency in study._document.network.request.contingencies]
    reference = sevgui.simulate(
        arguments.case, outages, states=arguments.snapshots, seed=1, train=False, **options
    )
    with tempfile.TemporaryDirectory() as directory:
        write_snapshots(reference._document, Path(directory))
        with report_duration("assessing the snapshots"):
            screened = study.predict(directory, workers=arguments.workers)
        with report_duration("assessing them and verifying the unsettled pairs"):
            verified = study.predict(directory, verify="unsettled", workers=arguments.workers)
    report_results(study._document, reference.table, screened, verified)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("case", type=Path)
    parser.add_argument("--sink", default="")
    parser.add_argument("--profiles", nargs="+", type=Path, default=[])
    parser.add_argument("--index", action="append")
    parser.add_argument("--states", type=int, default=2000)
    parser.add_argument("--snapshots", type=int, default=200)
    parser.add_argument("--worst", type=int, default=10)
    parser.add_argument("--required-margin", type=float, default=0)
    parser.add_argument("--confidence", type=float, default=0.99)
    parser.add_argument("--workers", type=int, default=2)
    run_benchmark(parser.parse_args())


if __name__ == "__main__":
    main()
