"""A section's result in plain sentences."""

import numpy as np

from gaze.formats.recording import Source
from retrieval.evaluation.contenders import Contender
from retrieval.evaluation.estimates import Estimate
from retrieval.evaluation.results import Results
from retrieval.evaluation.sections import MEASURES


def verdict(results: Results, measure: str, baseline: str) -> str:
    """What won, by how much, and whether that is beyond noise."""
    means = {
        key: estimate.value
        for key, (estimate,) in zip(
            results.keys, results.estimates(results.values([measure])), strict=True
        )
        if estimate.value is not None
    }
    name, basis = MEASURES[measure], _basis(results)
    if not means:
        return f"{basis}, no query has a value for {name}."
    best, *others = sorted(means, key=lambda key: -means[key])
    winner = f"{basis}, {results.contender(best).label}"
    if not others:
        return f"{winner} has {name} {means[best]:.3f}, with nothing to compare it to."
    rival = baseline if baseline in others else others[0]
    lead, over_next = _leads(results, best, [rival, others[0]], measure)
    rival_label = results.contender(rival).label
    if means[best] == means[rival]:
        return f"{winner} and {rival_label} tie for the lead, with {name} {means[best]:.3f}."
    if lead.value is None:
        return f"{winner} has {name} {means[best]:.3f}, and {rival_label} has {means[rival]:.3f}."
    words = f"{winner} leads with {name} {means[best]:.3f}, {lead.value:.3f} above {rival_label}"
    if lead.low is None:
        return f"{words}; there are too few query photos to tell that from noise."
    interval = f"(95% interval {lead.low:+.3f} to {lead.high:+.3f})"
    # Among a dozen rows that do not differ, the best is often clear of the baseline by luck.
    if _is_ahead(lead) and not lead.is_ahead_as_best_of(len(others)):
        return f"{words} {interval}, which for the best of {len(means)} rows is within noise."
    words += f", which is {'beyond' if _is_ahead(lead) else 'within'} noise {interval}"
    if _is_ahead(lead) and not _is_ahead(over_next):
        return f"{words}, though its lead over {results.contender(others[0]).label} is not."
    return f"{words}."


def attention_verdicts(results: Results, measure: str) -> list[str]:
    """For each method that has controls, whether the viewers' own attention beats them all."""
    source, sentences = results.run.record.source, []
    for method in results.contenders:
        controls = controls_of(results, method)
        if not (source and controls):
            continue
        leads = _leads(results, method.key, [control.key for control in controls], measure)
        if any(lead.value is None for lead in leads):
            continue
        finding = "is not shown to help"
        if all(map(_is_ahead, leads)):
            finding = "helps"
        elif any(lead.beyond_noise and not _is_ahead(lead) for lead in leads):
            finding = "does worse than a control in"
        amounts = ", ".join(
            f"{_amount(lead)} against {control.instead}"
            for lead, control in zip(leads, controls, strict=True)
        )
        sentences.append(
            f"{source.label.capitalize()} {finding} {method.label}: {MEASURES[measure]} {amounts}."
        )
    return sentences


def controls_of(results: Results, method: Contender) -> list[Contender]:
    return [each for each in results.contenders if each.control and each.method == method.key]


def _basis(results: Results) -> str:
    labels = "model-labelled " * results.is_model_labelled + results.section.labels
    words = {
        "attended": f"For attended objects, by {labels}",
        "boxes": f"For box queries, by {labels}",
    }.get(results.section.name, f"By {labels}")
    source = results.run.record.source
    is_indirect = source and source is not Source.GAZE and results.section.name != "boxes"
    return f"{words} and with {source.label}" if source and is_indirect else words


def _leads(results: Results, key: str, rivals: list[str], measure: str) -> list[Estimate]:
    differences = np.stack([results.differences(key, rival, [measure]) for rival in rivals], axis=1)
    return [lead for (lead,) in results.estimates(differences)]


def _is_ahead(lead: Estimate) -> bool:
    return lead.low is not None and lead.low > 0


def _amount(lead: Estimate) -> str:
    bounds = "" if lead.low is None else f" ({lead.low:+.3f} to {lead.high:+.3f})"
    return f"{lead.value:+.3f}{bounds}"
