/* A basis that is known only by its values and derivatives at the points of the cell and of its faces. */
#ifndef SUMAC_BASIS_TABULATION_H
#define SUMAC_BASIS_TABULATION_H

#include "runtime/support.h"

enum { SUMAC_NONE = -1, SUMAC_MAX_FACES = 6 };

/* The cell's points, or one face's. The arrays are one block, which starts with `weights`. */
typedef struct {
  int num_points;
  SumacReal normal[3];         /* Of a face. */
  SumacReal *weights, *points; /* [point] and [point][reference coordinate] */
  SumacReal *jets;             /* [point][component][the value, then each derivative][node] */
} SumacSheet;

typedef struct {
  int references;
  int dim, num_nodes, width, num_faces; /* `width` is the number of components of one function. */
  SumacSheet sheets[1 + SUMAC_MAX_FACES];
  int degree, simplex_dim; /* Of its polynomials, as in basis/modes.h, */
  SumacReal *in_modes;     /* or NULL if it was given none. */
} SumacTabulation;

/* `face` is SUMAC_NONE for the cell. */
static inline const SumacSheet *sumac_sheet(const SumacTabulation *t, int face) { return &t->sheets[face + 1]; }

/* One number for each node. `jet` is 0 for the value, and 1 + d for the derivative by coordinate d. */
static inline const SumacReal *sumac_sheet_row(const SumacTabulation *t, int face, int point, int component, int jet) {
  return sumac_sheet(t, face)->jets + (((SumacSize)point * t->width + component) * (1 + t->dim) + jet) * t->num_nodes;
}

static inline SumacTabulation *sumac_tabulation_retain(SumacTabulation *t) {
  if (t) t->references++;
  return t;
}

void sumac_tabulation_release(SumacTabulation **t);

/* Whether both have the same points and weights on the cell or on a face, to rounding. */
bool sumac_tabulations_share_points(const SumacTabulation *a, const SumacTabulation *b, int face);

/* Whether both are NULL, or hold the same numbers. */
bool sumac_tabulations_equal(const SumacTabulation *a, const SumacTabulation *b);

#endif
