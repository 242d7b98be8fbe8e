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
  int space_dim;
} Box;

Box box_create(int dim, int cells_a_side, Shape shape, int degree);
Box box_embed(int dim, int space_dim, int cells_a_side, Shape shape, int degree);
SumacGeometry box_geometry(const Box *box, const Rule *points);

/* Destroys the basis. */
SumacGeometry box_geometry_with(const Box *box, SumacBasis basis);

/* The offsets `[cell][component][node]` of a space whose interlaced entries start at `*length`, which grows. */
SumacIndex *box_offsets(const Box *box, int nodes_a_side, int components, SumacSize *length);

SumacBasis make_basis(int dim, const Rule *nodes, const Rule *points);

/* A tensor function's value, or with `by` >= 0 its derivative by that reference coordinate. */
double tensor_function(int dim, const Rule *nodes, int node, const double *reference, int by);

/* Gives the place of point q of the cell, or with `face` >= 0 of that face, and returns its weight. */
double tensor_point(int dim, const Rule *points, int face, int q, double *reference);

/* The tensor functions as a table, with all faces. Where `width` > 1, function c * nodes + n is that of node n times a
 * vector whose component k is vector_part(width, c, k). */
SumacBasis make_tabulated_basis(int dim, const Rule *nodes, const Rule *points, int width);
double vector_part(int width, int c, int k);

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
