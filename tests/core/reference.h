/* Compares a term with a dense matrix that is summed point by point, function by function, with nothing of Sumac's.
 * The QFunction couples every input value with every output value, by coefficients that vary in space. */
#ifndef SUMAC_TESTS_REFERENCE_H
#define SUMAC_TESTS_REFERENCE_H

#include "box.h"

enum { AT_POINTS = -1 };

typedef struct {
  int degree, components; /* A space with no components is absent. */
  SumacMapping mapping;
  bool is_vector; /* Its functions are, and its restriction has one component and signs. */
} SpaceCase;

typedef struct {
  char role; /* 'i' for an input and 'o' for an output. */
  int space;
  SumacEvaluation evaluation;
} FieldCase;

typedef struct {
  const char *name;
  int dim, cells_a_side, num_points;
  Shape shape;
  int geometry_degree; /* 0 stands for 1. */
  SpaceCase spaces[2];
  FieldCase fields[7];
  bool symmetric, faces, subset, essential, ghosts, lopsided, collocated, tabulated;
  bool uniform; /* The coefficients do not depend on the position. */
  int codim;
  const char *described; /* Words that SumacOperatorDescribe() has to give. */
} TermCase;

/* Checks product, transpose and diagonal, overwriting and adding, deterministic and atomic, and the assembly. */
void term_matches_dense_matrix(const void *term_case);

#endif
