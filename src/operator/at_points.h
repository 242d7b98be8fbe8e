/* A term at points is cut into items, each with some of one cell's points. From there on it is an ordinary term over a
 * list of cells, in which a cell may come several times or not at all. */
#ifndef SUMAC_OPERATOR_AT_POINTS_H
#define SUMAC_OPERATOR_AT_POINTS_H

#include "operator/part.h"
#include "points/points.h"

/* Checks a field that is about to be added to any term, for what concerns points. `basis` may be NULL. */
SumacStatus sumac_points_check_field(SumacTerm term, SumacRestriction restriction, SumacBasis basis);

/* Completes the description of a term that has all its fields. */
void sumac_points_complete(SumacTerm term);

static inline bool sumac_term_is_stale(const struct SumacTermData *term) {
  return term->points && term->revision != term->points->revision;
}

/* Makes the items of the present points, and for each active field at the points a restriction to those items. */
SumacStatus sumac_points_cut(SumacTerm term);

/* Gives a part its items' slots. `items` is padded to whole batches. */
SumacStatus sumac_points_upload_spans(SumacPart *part, const SumacIndex *items, SumacSize padded);

#endif
