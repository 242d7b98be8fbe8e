/* Cells of any shape with points in them, where every number is computed here rather than by Sumac. */
#ifndef SUMAC_TESTS_POINTS_CLOUD_H
#define SUMAC_TESTS_POINTS_CLOUD_H

#include "../core/box.h"

/* Lagrange's functions: on Chebyshev nodes along a box, and on even steps across a simplex. */
typedef struct {
  SumacCell cell;
  int dim, degree;
} Element;

int element_count_nodes(Element element);
void element_node(Element element, int node, double *place);

/* A function's value, or with `by` >= 0 its derivative by that reference coordinate. */
double element_function(Element element, int node, const double *place, int by);
void element_random_place(Element element, double *place);

/* A tensor basis on a box, and otherwise a tabulated one. */
SumacBasis element_basis(Element element, bool with_polynomials);
int element_evaluate(void *element, int num_points, const SumacReal *points, SumacReal *values);

/* Bent cells in a row. */
typedef struct {
  Element map;
  int num_cells, space_dim;
  double *coordinates; /* [cell][coordinate][node] */
  SumacGeometry geometry;
} Mesh;

Mesh mesh_create(Element map, int space_dim, int num_cells);

/* Gives the position, or with `by` >= 0 its derivative by that reference coordinate. */
void mesh_map(const Mesh *mesh, int cell, const double *place, int by, double *x);

/* Each cell has some padding, which is full of NaN and of numbers that are out of range. Points are numbered against
 * the order of their slots. */
typedef struct {
  int num_cells, num_slots, num_points;
  SumacIndex *offsets, *counts, *numbers;
  double *places, *weights;
} Cloud;

Cloud cloud_create(const Mesh *mesh, const int *counts);
SumacStatus cloud_set(const Cloud *cloud, SumacPoints points);
SumacPoints cloud_points(const Cloud *cloud, const Mesh *mesh);

#define EACH_POINT(cell, slot, cloud)                                                                                  \
  for (SumacSize cell = 0; (cell) < (cloud)->num_cells; (cell)++)                                                      \
    for (SumacSize slot = (cloud)->offsets[cell]; (slot) < (cloud)->offsets[cell] + (cloud)->counts[cell]; (slot)++)

/* A field whose cells share about half their entries with the next. */
typedef struct {
  Element element;
  int components, num_nodes;
  SumacSize length;
  SumacIndex *offsets; /* [cell][node], of interlaced components. */
  SumacRestriction restriction;
  SumacBasis basis;
} Field;

Field field_create(const Mesh *mesh, int degree, int components);
void field_destroy(Field *field);

/* The gallery's mass from the field to itself, or with `values` from those at the points. */
SumacOperator mass_at(SumacPoints points, const Field *field, SumacRestriction values, SumacSize length);

/* The operator's matrix as [row][column], from its element matrices. */
double *assemble(SumacOperator op, SumacSize num_rows, SumacSize num_columns);

#endif
