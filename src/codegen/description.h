/* What a term's kernels depend on. Nothing here grows with the mesh, so all ranks and meshes share their kernels. */
#ifndef SUMAC_CODEGEN_DESCRIPTION_H
#define SUMAC_CODEGEN_DESCRIPTION_H

#include "basis/polynomials.h"
#include "codegen/call.h"
#include "kernels/term/types.h"

#include <sumac/term.h>

enum { SUMAC_NONE = -1 };

/* Fields that share a restriction, a basis and an array are one space, which is loaded and contracted once. A space has
 * the number of its first field, and that is also its slot. */
typedef struct {
  SumacFieldKind kind;
  int components;
  bool mapped;
  int space; /* SUMAC_NONE for a stored or built-in field. */

  SumacSamples nodes;       /* None where the field lies at the points. */
  bool values, derivatives; /* Of a space: what its fields take. */
  int trial;                /* Of an output's space: the input's space with the same restriction, or SUMAC_NONE. */
} SumacFieldDescription;

typedef struct {
  SumacCall call;
  SumacLinearity linearity;
  SumacSamples points, weights;
  SumacFieldDescription fields[SUMAC_MAX_FIELDS];
} SumacTermDescription;

/* One kernel of a term. */
typedef struct {
  const SumacTermDescription *term;
  SumacKernelKind kind;
  SumacGeometryKind geometry;
  int face; /* Of the reference cell, or SUMAC_NONE for cells. */
  bool deterministic;
} SumacKernelDescription;

/* How a kernel's directions lie in the reference cell. */
typedef struct {
  int dim, face;
  int coordinate[3]; /* By direction. */
  bool flipped;      /* Direction 0 runs against its coordinate. */
} SumacFrame;

/* A flipped frame makes face 2k + 1 look like face 0 to a kernel. */
SumacFrame sumac_frame(int dim, int face, bool flip);

/* The direction that an axis is, or SUMAC_NONE. */
static inline int sumac_direction(int dim, int axis) {
  return axis == 2 ? dim - 1 : axis < dim - 1 ? axis : SUMAC_NONE;
}

static inline SumacRole sumac_role(const SumacTermDescription *term, int field) {
  return term->call.arguments[field].role;
}

static inline bool sumac_is_space(const SumacTermDescription *term, int field, SumacRole role) {
  return term->fields[field].space == field && sumac_role(term, field) == role;
}

bool sumac_term_takes(const SumacTermDescription *term, SumacFieldKind kind);

/* Whether one kernel can serve all faces, each in its own frame. */
bool sumac_faces_look_alike(const SumacTermDescription *term);

/* The points, the weights and a space's nodes along an axis. */
SumacSamples sumac_axis_points(const SumacKernelDescription *kernel, int axis);
SumacSamples sumac_axis_weights(const SumacKernelDescription *kernel, int axis);
int sumac_axis_nodes(const SumacKernelDescription *kernel, int space, int axis);

int sumac_count_points(const SumacKernelDescription *kernel);
int sumac_count_nodes(const SumacKernelDescription *kernel, int space);

/* The values of one element in the spaces of a role that come before `space`. */
int sumac_count_dofs_before(const SumacKernelDescription *kernel, SumacRole role, int space);
int sumac_count_dofs(const SumacKernelDescription *kernel, SumacRole role);

/* The role whose spaces a kernel reads from the caller's x, or writes to y. SUMAC_NUM_ROLES where there is none. */
SumacRole sumac_role_read(SumacKernelKind kind);
SumacRole sumac_role_written(SumacKernelKind kind);

int sumac_count_jets_before(const SumacTermDescription *term, SumacRole role, int space);
int sumac_count_jets(const SumacTermDescription *term, SumacRole role);

/* Whether the determinant alone will not do, and the numbers that a cell's geometry has. See kernels/term/geometry.h.
 */
bool sumac_needs_jacobian(const SumacKernelDescription *kernel);
int sumac_count_geometry_numbers(const SumacKernelDescription *kernel);

/* Whether the outputs' factor from the geometry can join that of the inputs, which saves its multiplications. */
bool sumac_scales_once(const SumacKernelDescription *kernel);

#endif
