"""What delayed entry does to the start of a curve."""

import numpy as np

from survbag.inputs.sample import Sample
from survbag.survival.risk_sets import RiskSets
from survbag.survival.strata import find_strata


def describe_entry(sample: Sample) -> dict[str, str]:
    """Say who entered late, and warn of a risk set that died out before others had entered."""
    if sample.outcome.entry is None:
        return {}
    counted, stratum = sample.weight > 0, find_strata(sample)
    outcome, facts = sample.outcome[counted], {}
    entry = outcome.start
    if sample.has_episodes:
        subject = np.unique_inverse(sample.subject[counted])[1]
        entry = np.full(subject.max() + 1, np.inf)
        np.minimum.at(entry, subject, outcome.start)
        facts["Subjects"] = f"{len(entry)}, in (start, stop] rows"
    if entry.any():
        first = f"; curves are for those free of events at {entry.min():g}" if entry.all() else ""
        facts["Delayed entry"] = f"{np.count_nonzero(entry)} of {len(entry)}{first}"
    # No risk set can die out if one row spans all the entries.
    spans = outcome.time[outcome.start == entry.min()].max() > outcome.start.max()
    if stratum is None and spans:
        return facts
    sets = RiskSets(outcome, None if stratum is None else stratum[counted])
    ones = np.ones(len(outcome))
    at_risk = sets.at_risk(ones)
    died_out = sets.deaths(ones) == at_risk
    died_out[sets.edges[1:] - 1] = False
    if died_out.any():
        last = np.flatnonzero(died_out)[sets.times[died_out].argmax()]
        time, where = sets.times[last], "" if stratum is None else " in one stratum"
        facts["Early risk set"] = (
            f"all {at_risk[last]:.0f} at risk{where} at time {time:g} had an event, before others "
            f"entered. That takes Kaplan-Meier's curve to 0, and distorts any model's: predict "
            f"with given= a time after {time:g}"
        )
    return facts
