"""A Markov chain over every mode of a star, each of which may be present or absent.

A mode touches only the bins near it, so the modes are updated one at a time against a running total. Each has a
frequency, a ln width and a ln amplitude, with Gaussian priors that tie it to its neighbours.
"""

from typing import NamedTuple

import numpy as np

from pbpca.kernels.identification import multiplet_share
from pbpca.kernels.jit import kernel
from pbpca.kernels.profiles import PHASES, Profiles
from pbpca.kernels.vector import f32, log32
from pbpca.records import Array

NU, LN_WIDTH, LN_AMPLITUDE = range(3)
SPLITTING, COS_INCLINATION = range(2)
INDISPENSABLE = 30.0  # in ln odds: such a mode's absence is not worth proposing at every sweep


class Model(NamedTuple):
    power: Array  # float32
    weight: Array  # float32
    start: float  # the centre of the first bin
    step: float
    nyquist: float
    profiles: Profiles
    spans: Array  # terms x (first bin, end bin, offset into State.parts); the modes, then the background's pieces
    gain: Array  # from a mode's squared amplitude to its power in the spectrum
    degree: Array  # of its rotational multiplet; 0 for a single peak
    ln_odds: Array  # that it is present, before the data
    mean: Array  # modes x 3
    precision: Array  # 3 x modes x modes; a zero on the diagonal makes that prior flat between its bounds
    tied: int  # the priors of this many modes, the first ones, are correlated
    bounds: Array  # modes x 3 x 2
    shapes: Array  # float32: the background's pieces, laid out as in State.parts
    level_sigma: float  # of the ln of each piece's level
    max_splitting: float  # 0 for no rotation
    rivals: Array  # pairs of a regular mode and a loose peak that could explain the same power
    pairs: Array  # each l=0 mode and the l=2 mode beside it
    shadows: Array  # rows of: a mode, a lesser one that lies on it, and the ln odds against the lesser one alone


class State(NamedTuple):
    modes: Array  # modes x 3
    present: Array
    needed: Array  # by mode: what ln L lost when it was last tried without
    levels: Array  # ln, of each piece of the background
    rotation: Array
    strides: Array  # (modes + pieces + 1) x 3, tuned during burn-in
    parts: Array  # float32: each term's power in its bins
    total: Array  # float32


@kernel
def draw_mode(model: Model, index: int, values: Array, rotation: Array, out: Array) -> None:
    """Fill `out` with one mode's power in its bins, interpolating the table in width and in position."""
    table, ln_narrowest, ln_ratio, reach = model.profiles
    place = min(max((values[LN_WIDTH] - ln_narrowest) / ln_ratio, 0.0), len(table) - 1.0001)
    row, power, degree = int(place), model.gain[index] * np.exp(2 * values[LN_AMPLITUDE]), model.degree[index]
    wide = place - row
    out[:] = 0
    for m in range(-degree, degree + 1):
        nu = values[NU] + m * rotation[SPLITTING]
        position = (min(nu, 2 * model.nyquist - nu) - model.start) / model.step - model.spans[index, 0]
        centre = int(np.floor(position))
        phase = min(int((position - centre) * PHASES), PHASES - 1)
        late = (position - centre) * PHASES - phase
        begin, end = max(centre - reach, 0), min(centre + reach + 1, out.size)
        if begin < end:
            share, first = power * multiplet_share(degree, m, rotation[COS_INCLINATION]), begin - centre + reach
            a, b = table[row, phase, first:], table[row, phase + 1, first:]
            c, d = table[row + 1, phase, first:], table[row + 1, phase + 1, first:]
            wa, wb = f32(share * (1 - wide) * (1 - late)), f32(share * (1 - wide) * late)
            wc, wd = f32(share * wide * (1 - late)), f32(share * wide * late)
            part = out[begin:end]
            for i in range(part.size):
                part[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@kernel
def gain_in_likelihood(power: Array, weight: Array, total: Array, old: Array, new: Array) -> float:
    """The change in ln L when `old` in the total gives way to `new`."""
    change = f32(0)
    for i in range(new.size):
        after = max(total[i] - old[i], f32(1e-6) * total[i]) + new[i]
        inverse = f32(1) / (after * total[i])
        change += weight[i] * (log32(total[i] * total[i] * inverse) + power[i] * (after - total[i]) * inverse)
    return float(change)


@kernel
def change_for_term(model: Model, state: State, term: int, new: Array) -> float:
    first, end, offset = model.spans[term, 0], model.spans[term, 1], model.spans[term, 2]
    old = state.parts[offset : offset + new.size]
    return gain_in_likelihood(model.power[first:end], model.weight[first:end], state.total[first:end], old, new)


@kernel
def accept(model: Model, state: State, term: int, new: Array, ln_ratio: float, rng: np.random.Generator) -> bool:
    """The Metropolis test for one term's new power; `ln_ratio` holds all but the likelihood."""
    if not change_for_term(model, state, term, new) + ln_ratio > -rng.standard_exponential():
        return False
    old, total = state.parts[model.spans[term, 2] :], state.total[model.spans[term, 0] :]
    for i in range(new.size):
        total[i] = max(total[i] - old[i], f32(1e-6) * total[i]) + new[i]
        old[i] = new[i]
    return True


@kernel
def rebuild(model: Model, state: State, rotation: Array, parts: Array, total: Array) -> None:
    """Every term afresh, which also clears the rounding that the running total gathers."""
    total[:] = 0
    for term in range(len(model.spans)):
        first, end, offset = model.spans[term, 0], model.spans[term, 1], model.spans[term, 2]
        part, here = parts[offset : offset + end - first], total[first:end]
        if term >= len(state.modes):
            shape, level = model.shapes[offset:], f32(np.exp(state.levels[term - len(state.modes)]))
            for i in range(part.size):
                part[i] = level * shape[i]
        elif state.present[term]:
            draw_mode(model, term, state.modes[term], rotation, part)
        else:
            part[:] = 0
        for i in range(part.size):
            here[i] += part[i]


@kernel
def accept_rebuilt(
    model: Model, state: State, rotation: Array, ln_ratio: float, parts: Array, total: Array, rng: np.random.Generator
) -> bool:
    """The Metropolis test for a change to several terms at once."""
    rebuild(model, state, rotation, parts, total)
    change = gain_in_likelihood(model.power, model.weight, state.total, state.total, total)
    if not change + ln_ratio > -rng.standard_exponential():
        return False
    for i in range(parts.size):
        state.parts[i] = parts[i]
    for i in range(total.size):
        state.total[i] = total[i]
    return True


@kernel
def conditional_mean(model: Model, state: State, index: int, k: int) -> float:
    """Where the prior puts one parameter, given that of every other mode."""
    row, pull = model.precision[k, index], 0.0
    for other in range(model.tied if index < model.tied else 0):
        pull += row[other] * (state.modes[other, k] - model.mean[other, k]) * (other != index)
    return model.mean[index, k] - pull / row[index] if row[index] > 0 else 0.0


@kernel
def draw_from_prior(model: Model, index: int, k: int, centre: float, now: float, rng: np.random.Generator) -> float:
    low, high, precision = model.bounds[index, k, 0], model.bounds[index, k, 1], model.precision[k, index, index]
    value = centre + rng.standard_normal() / np.sqrt(precision) if precision > 0 else low + (high - low) * rng.random()
    return value if low <= value <= high else now


@kernel
def shadow_cost(model: Model, present: Array) -> float:
    """One mode may lie on a surer one, but hardly ever where that one is missing: it is then that mode."""
    cost = 0.0
    for row in range(len(model.shadows)):
        if present[int(model.shadows[row, 1])] and not present[int(model.shadows[row, 0])]:
            cost += model.shadows[row, 2]
    return cost


@kernel
def switch_mode(
    model: Model, state: State, index: int, centres: tuple[float, float, float], new: Array, rng: np.random.Generator
) -> None:
    """Propose a mode's death, or its birth. An absent mode feels its prior alone, and so is born from it."""
    values, ln_odds, was_present = state.modes[index], model.ln_odds[index], state.present[index]
    for present in (True, False):
        state.present[index] = present
        ln_odds -= shadow_cost(model, state.present) * (1 if present else -1)
    state.present[index] = was_present
    for _ in range(3):
        if state.present[index]:
            new[:] = 0
            state.needed[index] = ln_odds - change_for_term(model, state, index, new)
            if state.needed[index] > INDISPENSABLE:
                return
            state.present[index] = not accept(model, state, index, new, -ln_odds, rng)
        else:
            for k in range(3):
                values[k] = draw_from_prior(model, index, k, centres[k], values[k], rng)
            draw_mode(model, index, values, state.rotation, new)
            state.present[index] = accept(model, state, index, new, ln_odds, rng)


@kernel
def update_mode(
    model: Model, state: State, index: int, tuning: float, trial: Array, scratch: Array, rng: np.random.Generator
) -> None:
    values, new = state.modes[index], scratch[: model.spans[index, 1] - model.spans[index, 0]]
    centres = (
        conditional_mean(model, state, index, NU),
        conditional_mean(model, state, index, LN_WIDTH),
        conditional_mean(model, state, index, LN_AMPLITUDE),
    )
    if state.needed[index] <= INDISPENSABLE or not state.present[index]:
        switch_mode(model, state, index, centres, new, rng)
    if not state.present[index]:
        return
    for k in range(3):
        trial[:] = values
        leap, ln_ratio = k == NU and rng.random() < 0.15, 0.0
        if leap:  # to another peak
            trial[k] = draw_from_prior(model, index, k, centres[k], values[k], rng)
        else:
            trial[k] += state.strides[index, k] * rng.standard_normal()
            squares = (values[k] - centres[k]) ** 2 - (trial[k] - centres[k]) ** 2
            ln_ratio = 0.5 * model.precision[k, index, index] * squares
        moved = model.bounds[index, k, 0] <= trial[k] <= model.bounds[index, k, 1]
        if moved:
            draw_mode(model, index, trial, state.rotation, new)
            moved = accept(model, state, index, new, ln_ratio, rng)
        if moved:
            values[k] = trial[k]
        if not leap:
            state.strides[index, k] *= 1 + tuning * (moved - 0.42)


@kernel
def log_prior_if_present(model: Model, state: State, index: int, values: Array) -> float:
    """ln of the odds that a mode is present, times the density of these values, given every other mode."""
    total = model.ln_odds[index]
    for k in range(3):
        low, high, precision = model.bounds[index, k, 0], model.bounds[index, k, 1], model.precision[k, index, index]
        if not low <= values[k] <= high:
            return -np.inf
        miss = values[k] - conditional_mean(model, state, index, k)
        total += 0.5 * (np.log(precision / (2 * np.pi)) - precision * miss**2) if precision > 0 else -np.log(high - low)
    return total


@kernel
def hand_over(model: Model, state: State, parts: Array, total: Array, rng: np.random.Generator) -> None:
    """Let two rivals change places, one of which may be absent. One at a time, neither could give way."""
    first, second = model.rivals[int(rng.random() * len(model.rivals))]
    if not (state.present[first] or state.present[second]):
        return
    ln_ratio = shadow_cost(model, state.present)
    for giver, taker in ((first, second), (second, first)):
        if state.present[giver]:
            ln_ratio += log_prior_if_present(model, state, taker, state.modes[giver])
            ln_ratio -= log_prior_if_present(model, state, giver, state.modes[giver])
    exchange(state, first, second)
    # The cheap test on the prior comes first, and the likelihood has its own.
    plausible = ln_ratio - shadow_cost(model, state.present) > -rng.standard_exponential()
    if not (plausible and accept_rebuilt(model, state, state.rotation, 0.0, parts, total, rng)):
        exchange(state, first, second)
        return
    for index in (first, second):
        for k in range(0 if state.present[index] else 3):
            centre = conditional_mean(model, state, index, k)
            state.modes[index, k] = draw_from_prior(model, index, k, centre, model.mean[index, k], rng)


@kernel
def slide_pair(
    model: Model, state: State, first: int, second: int, parts: Array, total: Array, rng: np.random.Generator
) -> None:
    """Where one mode of a pair is present, move both by their spacing, so that the other one takes its peak."""
    if state.present[first] == state.present[second]:
        return
    giver, taker = (first, second) if state.present[first] else (second, first)
    peak, spare = state.modes[giver].copy(), state.modes[taker].copy()
    mirrored = spare.copy()
    mirrored[NU] = 2 * peak[NU] - spare[NU]
    ln_ratio = model.ln_odds[taker] - model.ln_odds[giver] + shadow_cost(model, state.present)
    # One after the other, since the two priors are tied.
    for index, values in ((giver, mirrored), (taker, peak)):
        ln_ratio += log_prior_if_present(model, state, index, values)
        ln_ratio -= log_prior_if_present(model, state, index, state.modes[index])
        state.modes[index] = values
    state.present[giver], state.present[taker] = False, True
    plausible = ln_ratio - shadow_cost(model, state.present) > -rng.standard_exponential()
    if not (plausible and accept_rebuilt(model, state, state.rotation, 0.0, parts, total, rng)):
        state.modes[giver], state.modes[taker] = peak, spare
        state.present[giver], state.present[taker] = True, False


@kernel
def exchange(state: State, first: int, second: int) -> None:
    state.present[first], state.present[second] = state.present[second], state.present[first]
    for k in range(3):
        state.modes[first, k], state.modes[second, k] = state.modes[second, k], state.modes[first, k]


@kernel
def update_background(model: Model, state: State, tuning: float, scratch: Array, rng: np.random.Generator) -> None:
    for piece in range(state.levels.size):
        term = len(state.modes) + piece
        new, shape = scratch[: model.spans[term, 1] - model.spans[term, 0]], model.shapes[model.spans[term, 2] :]
        trial = state.levels[piece] + state.strides[term, 0] * rng.standard_normal()
        level = f32(np.exp(trial))
        for i in range(new.size):
            new[i] = level * shape[i]
        moved = accept(model, state, term, new, 0.5 * (state.levels[piece] ** 2 - trial**2) / model.level_sigma**2, rng)
        if moved:
            state.levels[piece] = trial
        state.strides[term, 0] *= 1 + tuning * (moved - 0.42)


@kernel
def update_rotation(
    model: Model, state: State, move: int, tuning: float, parts: Array, total: Array, rng: np.random.Generator
) -> None:
    """Flat priors on the splitting and on cos i. Move 2 keeps splitting x sin i, which is what broad lines fix."""
    trial, ln_ratio = state.rotation.copy(), 0.0
    trial[min(move, COS_INCLINATION)] += state.strides[-1, move] * rng.standard_normal()
    moved = 0 <= trial[COS_INCLINATION] < 1
    if moved and move == 2:
        stretch = np.sqrt((1 - state.rotation[COS_INCLINATION] ** 2) / (1 - trial[COS_INCLINATION] ** 2))
        trial[SPLITTING] *= stretch
        ln_ratio = np.log(stretch)
    moved = moved and 0 <= trial[SPLITTING] <= model.max_splitting
    moved = moved and accept_rebuilt(model, state, trial, ln_ratio, parts, total, rng)
    if moved:
        state.rotation[:] = trial
    state.strides[-1, move] *= 1 + tuning * (moved - 0.35)


@kernel
def run_chain(
    model: Model, state: State, sweeps: int, tuning: float, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Advance `state`. Returns the modes, their presence and the rotation at each sweep, and the mean model."""
    count = len(state.modes)
    modes, present = np.empty((sweeps, count, 3)), np.empty((sweeps, count), np.bool_)
    rotation, mean_model = np.empty((sweeps, 2)), np.zeros(state.total.size)
    scratch, parts, trial = np.empty_like(state.total), np.empty_like(state.parts), np.empty(3)
    for sweep in range(sweeps):
        if sweep % 8 == 0:
            state.needed[:] = 0
            rebuild(model, state, state.rotation, state.parts, state.total)
        for index in range(count):
            update_mode(model, state, index, tuning, trial, scratch, rng)
        update_background(model, state, tuning, scratch, rng)
        for _ in range((len(model.rivals) + 7) // 8):
            hand_over(model, state, parts, scratch, rng)
        for row in range(len(model.pairs)):
            slide_pair(model, state, model.pairs[row, 0], model.pairs[row, 1], parts, scratch, rng)
        if model.max_splitting > 0:
            update_rotation(model, state, sweep % 3, 2 * tuning, parts, scratch, rng)
        modes[sweep], present[sweep], rotation[sweep] = state.modes, state.present, state.rotation
        for i in range(mean_model.size):
            mean_model[i] += state.total[i] / sweeps
    return modes, present, rotation, mean_model
