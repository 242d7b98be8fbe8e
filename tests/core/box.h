/* A mesh of the unit box and continuous spaces on it, with every number computed here rather than by Sumac. */
#ifndef SUMAC_TESTS_BOX_H
#define SUMAC_TESTS_BOX_H

#include "harness.h"

typedef struct {
  int count;
  double at[64], weights[64];
} Rule;

Rule gauss_rule(int count);
Rule chebyshev_nodes(int count); /* With both ends, and equal weights. */
Rule lopsided(Rule rule);        /* No longer symmetric about 0. */
double lagrange(const Rule *nodes, int node, double x, bool derivative);

/* All but CURVED_INSIDE bend the boundary too. */
typedef enum { STRAIGHT, SHEARED, DISTORTED, CURVED, CURVED_INSIDE } Shape;

typedef struct {
  int dim, cells_a_side, num_cells;
  Rule nodes;
  double *coordinates; /* [cell][coordinate][node] */
} Box;

Box box_create(int dim, int cells_a_side, Shape shape, int degree);
SumacGeometry box_geometry(const Box *box, const Rule *points);

/* The offsets `[cell][component][node]` of a space whose interlaced entries start at `*length`, which grows. */
SumacIndex *box_offsets(const Box *box, int nodes_a_side, int components, SumacSize *length);

SumacBasis make_basis(int dim, const Rule *nodes, const Rule *points);

/* One continuous space on a box, for tests of whole operators. */
typedef struct {
  Box box;
  SumacSize length;
  SumacIndex *offsets;
  double *positions; /* [node of the space][coordinate] */
  SumacGeometry geometry;
  SumacRestriction restriction;
  SumacBasis basis;
} Space;

Space space_create(Box box, int degree, int num_points, int components);
void space_destroy(Space *space);

/* A term with one input and one output on the space. */
SumacTerm space_term(const Space *space, SumacQFunction qfunction, SumacLinearity linearity, SumacEvaluation input,
                     SumacEvaluation output);

/* Destroys the term. */
SumacOperator operator_of(SumacTerm term, SumacSize x_length, SumacSize y_length);

/* Applies an operator to values on the host. */
double *apply(SumacOperator op, SumacSize x_length, const double *x, SumacSize y_length);

#endif
