"""A fitted model written out in full, as lines to follow by hand or to run in R."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.calibration import ScoreCurves
from survbag.dsa.hazard.predictor import HazardRegression
from survbag.dsa.losses.targets import LABELS, Target
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.predictor import CalibratedRegression
from survbag.dsa.search.terms import NO_COLUMN, term_name
from survbag.explaining import r_code as r
from survbag.explaining.scores import Scores, scores_of
from survbag.explaining.written_terms import WrittenTerms
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING, NUMBER
from survbag.reporting.summary import Summary
from survbag.survival.competing import CompetingRisks
from survbag.survival.curves import Curve, steps_taken
from survbag.survival.follow_up import is_past
from survbag.survival.predictor import Mixture, Predictor
from survbag.survival.strata import Strata

HELD = (
    "held <- function(x, fill, low = -Inf, high = Inf) "
    "pmin(pmax(ifelse(is.na(x), fill, x), low), high)"
)
Term = tuple[str, str, str]


def survival_equation(
    model: str,
    predictor: Predictor,
    design: Design,
    times: np.ndarray,
    code: int,
    time_unit: str | None,
    digits: int,
) -> Summary:
    """Write the chances at ascending `times`, or the cumulative hazard of the cause `code`."""
    competing = predictor if isinstance(predictor, CompetingRisks) else None
    parts = [predictor] if competing is None else competing.members
    members = [scores for scores in map(scores_of, parts) if scores is not None]
    if len(members) < len(parts):
        own = ", though a member in estimators_ may" * isinstance(predictor, Mixture)
        raise ValueError(
            f"{model} has no equation{own}: only Cox and the D/S/A models have one. Use explain() "
            "to split a prediction among the variables, or save() to share the model."
        )
    page = Page(design, digits)
    unit = f", in {time_unit}" if time_unit else ""
    if members[0].strata is not None:
        page.stratum(members[0].strata)
    if competing is not None and not code:
        ratios = [
            page.log_ratios(part, scores, label, str(k))
            for k, (part, scores, label) in enumerate(
                zip(parts, members, design.causes, strict=True), 1
            )
        ]
        page.incidences(competing, members, ratios, times, unit)
        return page.text(model, "one patient's values")
    chosen, label = max(code - 1, 0), design.causes[code - 1] if code else design.cause
    ratios_of_one = page.log_ratios(parts[chosen], members[chosen], label, "")
    page.curve(members[chosen], ratios_of_one, times, label, unit)
    return page.text(model)


def regression_equation(
    model: str, polynomial: Polynomial, design: Design, classes: np.ndarray | None, digits: int
) -> Summary:
    """Write the mean of a number, or the probabilities of `classes`."""
    page, polynomials = Page(design, digits), [polynomial.pruned()]
    if classes is None:
        page.scores(polynomials, ["prediction"], ["The predicted mean."])
        return page.text(model)
    first, *later = classes.tolist()
    names = [f"score_{k}" for k in range(2, len(classes) + 1)]
    page.scores(polynomials, names, [f"The log odds of {c} against {first}." for c in later])
    odds = ["1", *(f"exp({name})" for name in names)]
    lines = [r.comment("The probability of each class."), r.assign("total", " + ".join(odds))]
    for k, (own, label) in enumerate(zip(odds, classes.tolist(), strict=True), 1):
        lines.append(r.assign(f"probability_{k}", f"{own} / total", str(label)))
    page.add(*lines)
    return page.text(model)


class Page:
    """Collects the lines. All that read the data come first, so later names can hide no column."""

    def __init__(self, design: Design, digits: int) -> None:
        self.design, self.digits, self.terms = design, digits, WrittenTerms(design, digits)
        self.columns: dict[str, tuple[str, str]] = {}
        self.paragraphs: list[str] = []

    def add(self, *lines: str) -> None:
        """Append a paragraph."""
        self.paragraphs.append("\n".join(lines))

    def text(self, model: str, given: str = "the data's columns") -> Summary:
        """Put a heading and R's options before the `arithmetic`."""
        heading = r.comment(f"{model}. Follow the lines by hand, or run them in R on {given}.")
        return Summary("\n\n".join([heading, *self.terms.options(), self.arithmetic()]))

    def arithmetic(self) -> str:
        """Put the paragraphs together."""
        paragraphs = ["\n".join(self.terms.definitions)] if self.terms.definitions else []
        if self.columns:
            lines = [r.assign(name, value, note) for value, (name, note) in self.columns.items()]
            rule = "Fill in each missing value, hold each value within its limits, and centre it."
            paragraphs.append("\n".join([r.comment(rule), HELD, *lines]))
        return "\n\n".join([*paragraphs, *self.paragraphs])

    def scores(
        self, polynomials: Sequence[Polynomial], names: Sequence[str], notes: Sequence[str]
    ) -> None:
        """Write the sum of the `polynomials`, for each output."""
        by_output: list[list[Term]] = [[] for _ in names]
        intercepts = sum(each.coef[:, 0] for each in polynomials) + np.zeros(len(names))
        for polynomial in polynomials:
            columns, labels, scale = self._columns(polynomial.columns)
            coef = np.broadcast_to(polynomial.coef, (len(names), len(polynomial.terms)))
            for padded, slopes in zip(polynomial.terms[1:].tolist(), coef.T[1:], strict=True):
                term = [j for j in padded if j != NO_COLUMN]
                text, label = " * ".join(columns[j] for j in term), term_name(term, labels)
                for own, slope in zip(by_output, slopes / scale[term].prod(), strict=True):
                    own += [(r.number(slope, self.digits), text, label)] if slope else []
        for name, note, intercept, terms in zip(names, notes, intercepts, by_output, strict=True):
            first = [(r.number(intercept, self.digits), "", "")] if intercept else []
            self.add(r.comment(note), r.assign_sum(name, first + terms))

    def stratum(self, strata: Strata) -> None:
        """Count through the strata, with all of them pooled for one that was never seen."""
        features, codes = np.flatnonzero(self.design.is_stratum).tolist(), []
        for feature in features:
            levels = r.vector([*map(r.quoted, self.design.levels(feature)), "NA"])
            value = f"match({self.terms.atom(feature)}, {levels})"
            codes.append(self._column(value, self.design.features[feature]))
        known = np.where(strata.codes < 0, self.design.n_levels[features], strata.codes) + 1
        keys = r.vector(r.quoted(" ".join(map(str, row))) for row in known.tolist())
        listed = "; ".join(f"{k}: {name}" for k, name in enumerate(strata.names(), 1))
        self.add(
            r.comment(
                f"The stratum. {listed}; {len(known) + 1}: any other, for which all are pooled."
            ),
            r.assign("stratum", f"match(paste({', '.join(codes)}), {keys}, {len(known) + 1})"),
        )

    def log_ratios(
        self, predictor: Predictor, scores: Scores, cause: str | None, mark: str
    ) -> list[str]:
        """Write a model's scores, and give the log hazard ratio of each period."""
        if isinstance(predictor, CalibratedRegression):
            self._predicted_time(scores, predictor.target)
            return self._link(predictor.calibration)
        what = f"The log hazard ratio{f' for {cause}' if cause else ''}"
        cuts = predictor.cuts if isinstance(predictor, HazardRegression) else ()
        names, notes = [f"score{mark}"], [f"{what}."]
        if len(cuts):
            edges = ["0", *(r.number(cut, self.digits) for cut in cuts), "the end"]
            names = [f"score{mark}_{k}" for k in range(1, len(edges))]
            notes = [f"{what}, from time {a} to {b}." for a, b in pairwise(edges)]
        self.scores(scores.polynomials, names, notes)
        return names

    def curve(
        self, scores: Scores, ratios: list[str], times: np.ndarray, cause: str | None, unit: str
    ) -> None:
        """Write survival at each time; for one of several causes, only the cumulative hazard."""
        note = f"The chance of surviving beyond each time{unit}."
        if cause:
            note = (
                f"The cumulative hazard of {cause} at each time{unit}. It is no chance: an "
                "incidence needs every cause's hazard, which the whole fit's equation() gives."
            )
        note += " The numbers are the baseline cumulative hazard"
        note += ", by stratum: NA past its follow-up" * (scores.strata is not None)
        lines = [r.comment(note + " gained in each period" * (len(ratios) > 1) + ".")]
        for time in times:
            if scores.strata is None:
                heights = [r.number(float(c.at(time)), self.digits) for c in scores.baselines]
            else:
                own = [float(curve.at(time)) for curve in _curves(scores)]
                own = np.where(is_past(time, _ends(scores.strata)), np.nan, own).tolist()
                heights = [f"{self._vector(own)}[stratum]"]
            parts = [f"{h} * exp({ratio})" for h, ratio in zip(heights, ratios, strict=True)]
            hazard = " + ".join(part for part in parts if not part.startswith("0 *")) or "0"
            if cause:
                lines.append(r.assign_numbers(f"hazard_{_suffix(time)}", hazard))
            else:
                exponent = f"({hazard})" if " + " in hazard else hazard
                lines.append(r.assign_numbers(f"survival_{_suffix(time)}", f"exp(-{exponent})"))
        self.add(*lines)

    def incidences(
        self,
        competing: CompetingRisks,
        members: list[Scores],
        ratios: list[list[str]],
        times: np.ndarray,
        unit: str,
    ) -> None:
        """Write every step of every cause's baseline, and the product integral."""
        # Where neighbouring event times share a step, it is cut at the times and between periods.
        ends = [curve.times[-1:] for member in members for curve in member.baselines[:-1]]
        grid = np.unique(np.concatenate([competing.knots, times, *ends]))
        grid = grid[grid <= times[-1]]
        for k, (member, own) in enumerate(zip(members, ratios, strict=True), 1):
            note = (
                f"The hazard of {self.design.causes[k - 1]} at each of {len(grid)} steps in time."
            )
            self.add(
                r.comment(note), r.assign_numbers(f"hazard{k}", self._steps(member, own, grid))
            )
        escape, n_jumps = "exp(-total)", competing.n_jumps
        if np.isfinite(n_jumps).all():
            counts = n_jumps[competing.knots.searchsorted(grid).clip(max=len(n_jumps) - 1)]
            n = self._vector(counts)
            escape = (
                "pmax(1 - total, 0)" if (counts == 1).all() else f"pmax(1 - total / {n}, 0)^{n}"
            )
        codes = range(1, len(members) + 1)
        lines = [
            r.comment("Those who leave at a step are divided among the causes by their hazards."),
            r.assign("total", " + ".join(f"hazard{k}" for k in codes)),
            r.assign_numbers("free", f"cumprod({escape})"),
            r.assign("leaving", "-diff(c(1, free)) / ifelse(total > 0, total, 1)"),
            "",
            r.comment(f"Freedom from every cause, and each one's incidence, at each time{unit}."),
        ]
        strata = members[0].strata
        for time, step in zip(times, steps_taken(grid, times).tolist(), strict=True):
            known = ""
            if strata is not None and (past := is_past(time, _ends(strata))).any():
                known = f" * {self._vector(np.where(past, np.nan, 1))}[stratum]"
            lines.append(r.assign(f"survival_{_suffix(time)}", f"free[{step}]{known}"))
            for k, label in zip(codes, self.design.causes, strict=True):
                value = f"cumsum(leaving * hazard{k})[{step}]{known}"
                lines.append(r.assign(f"incidence{k}_{_suffix(time)}", value, label))
        self.add(*lines)

    def _steps(self, scores: Scores, ratios: list[str], grid: np.ndarray) -> str:
        def rises(curve: Curve) -> np.ndarray:
            return np.diff(curve.at(grid), prepend=0)

        if scores.strata is not None:
            listed = ", ".join(self._vector(rises(curve)) for curve in _curves(scores))
            return f"exp({ratios[0]}) * switch(stratum, {listed})"
        steps = np.array([rises(curve) for curve in scores.baselines])
        period = np.maximum.accumulate(steps.argmax(axis=0))
        parts = [
            f"exp({ratios[k]}) * {self._vector(steps[k, period == k])}" for k in np.unique(period)
        ]
        return parts[0] if len(parts) == 1 else r.vector(parts)

    def _predicted_time(self, scores: Scores, target: Target) -> None:
        horizon = r.number(target.horizon, self.digits)
        what = LABELS[target.kind].format(f"min(T, {horizon})" if target.horizon < np.inf else "T")
        self.scores(scores.polynomials, ["score"], [f"The mean of {what}, for a survival time T."])
        time = {"time": "score", "log": "exp(score)", "log1p": "exp(score) - 1"}[target.kind]
        self.paragraphs[-1] += "\n" + r.assign(
            "predicted_time", f"pmin(pmax({time}, 0), {horizon})"
        )

    def _link(self, curves: ScoreCurves) -> list[str]:
        means, unit = curves.link.means, np.diff(curves.link.means).min()
        self.add(
            r.comment(
                "Read the log relative risk from this table: on the line through the two nearest "
                "entries, also beyond its ends."
            ),
            r.assign_numbers("scores", r.vector(r.number(m, self.digits, unit) for m in means)),
            r.assign_numbers("risks", self._vector(curves.link.log_risks - curves.origin)),
            r.assign("i", "findInterval(score, scores, all.inside = TRUE)"),
            r.assign("slope", "(risks[i + 1] - risks[i]) / (scores[i + 1] - scores[i])"),
            r.assign("risk", "risks[i] + slope * (score - scores[i])"),
        )
        return [f"{r.number(slope, self.digits)} * risk" for slope in curves.slopes]

    def _columns(self, basis: Basis) -> tuple[list[str], list[str], np.ndarray]:
        """Define the columns, unscaled; give their names, their labels and their scales."""
        labels = basis.describe(self.design)[0]
        own_labels = labels if basis.rotation is None else basis.names(self.design)
        names = [self._column(self._held(basis, j), own_labels[j]) for j in range(len(basis))]
        if basis.rotation is None:
            return names, labels, basis.scale
        components = []
        for label, loadings in zip(labels, basis.rotation.T / basis.scale, strict=True):
            components.append(self.terms.new_name("pc"))
            terms = [
                (r.number(loadings[j], self.digits), names[j], own_labels[j])
                for j in np.flatnonzero(loadings)
            ]
            self.add(r.comment(f"{label}."), r.assign_sum(components[-1], terms))
        return components, labels, np.ones(len(labels))

    def _held(self, basis: Basis, j: int) -> str:
        level = int(basis.level[j])
        text, unit = self.terms.line(int(basis.feature[j]), level), basis.scale[j]
        fill, low, high, shift = (
            r.number(each[j], self.digits, unit)
            for each in (basis.fill, basis.low, basis.high, basis.shift)
        )
        # An indicator needs no limits of 0 and 1.
        least, most = (-np.inf, np.inf) if level == NUMBER else (0, 1)
        limits = f", low = {low}" * bool(basis.low[j] > least)
        limits += f", high = {high}" * bool(basis.high[j] < most)
        if level != IS_MISSING or limits:
            text = f"held({text}, fill = {fill}{limits})"
        return r.minus(text, shift)

    def _column(self, value: str, label: str) -> str:
        if value not in self.columns:
            is_plain = value.startswith((f"held({label},", label))
            self.columns[value] = self.terms.new_name("x"), "" if is_plain else label
        return self.columns[value][0]

    def _vector(self, values: Sequence[float] | np.ndarray) -> str:
        return r.vector(r.number(value, self.digits) for value in values)


def _curves(scores: Scores) -> list[Curve]:
    """List each stratum's baseline, and then the pooled one."""
    return [*(scores.strata.curves if scores.strata else ()), *scores.baselines]


def _ends(strata: Strata) -> np.ndarray:
    return np.append(strata.last_times, strata.last_times.max())


def _suffix(time: float) -> str:
    return np.format_float_positional(time, trim="-")
