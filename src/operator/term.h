#ifndef SUMAC_OPERATOR_TERM_H
#define SUMAC_OPERATOR_TERM_H

#include "geometry/geometry.h"
#include "qfunction/qfunction.h"

#include <sumac/points.h>

/* An operator holds copies of these, and drops their geometry, restrictions and domain once it has its own tables.
 * One with a term at points keeps them, to make its tables anew when the points change. */
struct SumacTermData {
  SumacTermDescription description;
  SumacQFunction qfunction;
  SumacGeometry geometry, outside; /* The second may be NULL. */
  bool adds_both_sides;
  SumacRestriction restrictions[SUMAC_MAX_FIELDS];
  SumacReal *arrays[SUMAC_MAX_FIELDS];

  SumacIndex count;
  SumacIndex *cells; /* NULL for all. */
  int *faces;        /* NULL for cells. */

  /* Of a term at points. See operator/at_points.h. */
  SumacPoints points;
  int64_t revision;                             /* Of the points that it was cut for. */
  SumacSpan *spans;                             /* Of each item. */
  SumacRestriction at_points[SUMAC_MAX_FIELDS]; /* The caller's, of the spaces that `restrictions` has by items. */
};

static inline bool sumac_term_is_checked(const struct SumacTermData *term) {
  return term->description.linearity != SUMAC_NONLINEAR && !term->qfunction->is_trusted;
}

static inline SumacIndex sumac_term_cell(const struct SumacTermData *term, SumacIndex item) {
  return term->cells ? term->cells[item] : item;
}

static inline int sumac_term_face(const struct SumacTermData *term, SumacIndex item) {
  return term->faces ? term->faces[item] : SUMAC_NONE;
}

/* The element of a field's restriction that belongs to an item of the domain. */
static inline SumacIndex sumac_term_element(const struct SumacTermData *term, int field, SumacIndex item) {
  return sumac_has_basis(&term->description.fields[field]) ? sumac_term_cell(term, item) : item;
}

/* Makes a copy, checks it as a whole, and groups its fields into spaces. */
SumacStatus sumac_term_complete(SumacTerm term, SumacTerm *copy);

void sumac_term_drop_mesh(SumacTerm term);

#endif
