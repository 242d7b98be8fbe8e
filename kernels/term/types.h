/* The vocabulary in which a generated file describes a term. The library compiles this file too.
 *
 * In a tensor term, every cell is treated as three-dimensional, with axes 0, 1 and 2 in the order in which they are
 * contracted on the way from nodes to points. A 2D cell lacks axis 1 and a 1D cell axes 0 and 1: those have one node
 * and one point. The axes that exist are the directions, counted up to SUMAC_CELL_DIM. On a face, direction 0 is the
 * normal one and has one point. The library arranges offsets and geometry to match, so a kernel never meets the
 * reference cell's own order. In a tabulated term the directions are the reference coordinates, and all nodes lie along
 * axis 1.
 *
 * A jet is one number at each point: the value of a component, or its derivative in one direction. */
#ifndef SUMAC_KERNELS_TERM_TYPES_H
#define SUMAC_KERNELS_TERM_TYPES_H

typedef enum {
  SUMAC_KERNEL_PRODUCT,
  SUMAC_KERNEL_TRANSPOSE,
  SUMAC_KERNEL_DIAGONAL,
  SUMAC_KERNEL_MATRIX,
  SUMAC_KERNEL_CHECK,
  SUMAC_NUM_KERNEL_KINDS
} SumacKernelKind;

/* From the cheapest to the most general. */
typedef enum {
  SUMAC_GEOMETRY_AFFINE,
  SUMAC_GEOMETRY_MULTILINEAR,
  SUMAC_GEOMETRY_QUADRATIC,
  SUMAC_GEOMETRY_STORED,
  SUMAC_NUM_GEOMETRY_KINDS
} SumacGeometryKind;

/* Where nodes and points are symmetric about 0, a matrix maps the even and the odd part of a line separately, at half
 * the cost. An EVEN matrix keeps their parity, as interpolation does, and an ODD one swaps it, as a derivative does. */
typedef enum { SUMAC_MATRIX_IDENTITY, SUMAC_MATRIX_DENSE, SUMAC_MATRIX_EVEN, SUMAC_MATRIX_ODD } SumacMatrixKind;

typedef struct {
  SumacMatrixKind kind;
  int rows, columns;
  int at; /* In sumac_numbers, by rows. A diagonal's has a twin right behind, for trial functions' derivatives. */
} SumacMatrix;

typedef struct {
  int slot, components;
  int width; /* The components of one basis function. */
  int first_jet;
  bool values, derivatives; /* The jets of each component, in this order. */
} SumacJets;

/* A space's table, as in codegen/tables.h, and how it is contracted. */
typedef struct {
  int at, stride;        /* `at` is negative where the space lies at the points. */
  int first_value;       /* Among the values at the nodes that a cell reads, or those that it writes. */
  int components, nodes; /* Of the restriction, that are taken together. */
} SumacTableUse;

/* The fields that share a restriction, a basis and an array. */
typedef struct {
  SumacJets jets;
  bool active, is_signed;
  int first_dof; /* Its first row or column in an element matrix. */
  int nodes[3];
  SumacMatrix value[3], derivative[3]; /* By axis. Those of a space that the kernel writes are transposed. */
  SumacTableUse table;
} SumacSpace;

/* One argument of the QFunction, as a kernel reads or writes it. */
typedef enum {
  SUMAC_FIELD_VALUE,
  SUMAC_FIELD_GRADIENT,
  SUMAC_FIELD_DIVERGENCE,
  SUMAC_FIELD_CURL,
  SUMAC_FIELD_STORED,
  SUMAC_FIELD_WEIGHT,
  SUMAC_FIELD_POSITION,
  SUMAC_FIELD_JACOBIAN,
  SUMAC_FIELD_NORMAL,
  SUMAC_FIELD_TIME,
  SUMAC_FIELD_DETERMINANT,
  SUMAC_FIELD_SKIPPED
} SumacFieldKind;

typedef enum { SUMAC_PIOLA_NONE, SUMAC_PIOLA_COVARIANT, SUMAC_PIOLA_CONTRAVARIANT } SumacPiola;

typedef struct {
  SumacFieldKind kind;
  int first_value; /* Among all the QFunction's values: active inputs, then outputs, then the rest. */
  bool mapped, weighted;
  SumacPiola piola; /* Unless the field is mapped, the QFunction applies it. */
  SumacJets jets;
} SumacField;

#endif
