"""Which tables have the periods, places and region levels that a question names. Each gives [table, span]."""

import numpy as np

from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.matching import Matches, strength
from cbsqa.retrieval.search_index import FIELDS
from cbsqa.sources.periods import GRAINS
from cbsqa.sources.regions import LEVELS, NETHERLANDS


def _blank(matches: Matches, spans: int) -> Floats:
    return np.zeros((len(matches.index.names.tables), max(1, spans)), np.float32)


def period_fit(matches: Matches) -> Floats:
    """1 where the table spans the period in the same grain, less in another grain or in part."""
    starts, ends = matches.index.arrays.period_bounds.transpose(2, 0, 1)
    fit = _blank(matches, len(matches.question.periods))
    for number, span in enumerate(matches.question.periods):
        if bound := span.first or span.last:
            first, last = (span.first or bound).start.toordinal(), (span.last or bound).end.toordinal()
            first, last = sorted((first, last))
            share = ((np.minimum(ends, last) - np.maximum(starts, first) + 1) / (last - first + 1)).clip(0, 1)
            asked = GRAINS.index(bound.grain)
            year_edge = span.approximate or (bound.grain == "day" and f"{bound.start:%m%d}" in ("0101", "1231"))
            worth = [
                1 if n == asked else 0.7 if n > asked or year_edge or asked == 1 else 0.2 for n in range(len(GRAINS))
            ]
            if bound.grain == "year":
                worth[GRAINS.index("school-year")] = 0.85
            fit[:, number] = (share * worth).max(axis=1)
            fit[~ends.any(axis=1), number] = 0.4
    return fit


def place_fit(matches: Matches) -> Floats:
    question, names, arrays = matches.question, matches.index.names, matches.index.arrays
    fit = _blank(matches, len(question.places))
    for number, span in enumerate(question.places):
        if span.name == NETHERLANDS:
            fit[arrays.table_shapes[:, -1] == 0, number] = 1
        else:
            # A title or an ordinary dimension can name the place too, and a region's name can contain it.
            hits = strength(matches.field_hits(np.arange(len(fit)), question.positions([span]))).mean(axis=2)
            named = hits[:, [FIELDS.index("title"), FIELDS.index("members")]].max(axis=1)
            fit[:, number] = np.maximum(0.8 * (named > 0.9), 0.4 * (hits[:, FIELDS.index("regions")] > 0.9))
        levels = span.likely_levels(question.places, question.cue_names)
        for level in reversed(levels):
            if (row := names.places.get(f"{span.name}|{level}")) is not None:
                tables = arrays.place_tables[arrays.place_table_starts[row] : arrays.place_table_starts[row + 1]]
                fit[tables, number] = 1 if level == levels[0] else 0.85
    return fit


def level_fit(matches: Matches) -> Floats:
    """For "per provincie" and for "which month" alike."""
    cues, arrays = matches.question.cue_names, matches.index.arrays
    levels = arrays.region_levels[:, [level in cues for level in LEVELS]]
    grains = arrays.period_bounds[:, [grain in cues and grain != "year" for grain in GRAINS], 1] > 0
    fit = np.concatenate([levels, grains], axis=1, dtype=np.float32)
    return fit if fit.size else _blank(matches, 0)
