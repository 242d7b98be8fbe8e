/* What a term's kernels depend on. Nothing here grows with the mesh, so all ranks and meshes share their kernels. */
#ifndef SUMAC_CODEGEN_DESCRIPTION_H
#define SUMAC_CODEGEN_DESCRIPTION_H

#include "basis/polynomials.h"
#include "basis/tabulation.h"
#include "codegen/call.h"
#include "kernels/interface.h"

#include <sumac/term.h>

/* Fields that share a restriction, a basis and an array are one space, which is loaded and contracted once. A space has
 * the number of its first field, and that is also its slot. */
typedef struct {
  SumacFieldKind kind;
  int components, width; /* Of its restriction, and of each function of its basis. */
  SumacMapping mapping,
      own_mapping; /* What the kernel applies, and the basis's, which libCEED's form applies itself. */
  bool is_signed;
  bool has_both_sides; /* Its components count twice, as for SumacTermSetSides(). */
  int space;           /* SUMAC_NONE for a stored or built-in field. */

  SumacSamples nodes;          /* Of a tensor basis. */
  SumacTabulation *tabulation; /* Of any other. */
  bool values, derivatives;    /* Of a space: what its fields take. */
  int trial;                   /* Of an output's space: the input's space with the same restriction, or SUMAC_NONE. */
} SumacFieldDescription;

typedef struct {
  SumacCall call;
  SumacLinearity linearity;
  int cell_dim;                 /* The call has the dimension of the space. */
  int simplex_dim;              /* As for SumacTermSetSimplexDim(). */
  bool undoes_mirrors;          /* Some cells have a negative det J, and are treated as their mirror images. */
  bool has_outside;             /* Each of its faces has a second cell. */
  SumacSamples points, weights; /* Of a tensor term. */
  SumacTabulation *rule;        /* Of a tabulated term: its geometry's basis. */
  bool at_points;               /* It is a sum over points that lie anywhere, and the next two are set. */
  int item_room;                /* The most points of an item, where an active field lies at them. Otherwise 0. */
  SumacSamples geometry_nodes;  /* Unless it has a rule. */
  bool has_modes;               /* Its bases do not interpolate, but apply this matrix. */
  SumacReal modes[SUMAC_MAX_NODES * SUMAC_MAX_NODES];
  SumacFieldDescription fields[SUMAC_MAX_FIELDS];
} SumacTermDescription;

typedef struct SumacTables SumacTables;

/* One kernel of a term. */
typedef struct {
  const SumacTermDescription *term;
  SumacKernelKind kind;
  SumacGeometryKind geometry;
  int face; /* Of the reference cell, or SUMAC_NONE for cells. */
  bool deterministic;
  const SumacTables *tables; /* Of a tabulated term. */
  bool in_single;
} SumacKernelDescription;

/* How a kernel's directions lie in the reference cell. */
typedef struct {
  int dim, face;
  int coordinate[3]; /* By direction. */
  bool flipped;      /* Direction 0 runs against its coordinate. */
} SumacFrame;

static inline SumacFrame sumac_plain_frame(int dim, int face) { return (SumacFrame){dim, face, {0, 1, 2}, false}; }

/* A flipped frame makes face 2k + 1 look like face 0 to a kernel. */
SumacFrame sumac_frame(const SumacTermDescription *term, int face, bool flip);

static inline bool sumac_has_basis(const SumacFieldDescription *field) {
  return field->nodes.count > 0 || field->tabulation;
}

bool sumac_have_same_basis(const SumacFieldDescription *a, const SumacFieldDescription *b);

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

/* The points of a cell or a face, and those that a kernel visits, which are fewer if they are condensed. */
int sumac_count_term_points(const SumacTermDescription *term, int face);
int sumac_count_points(const SumacKernelDescription *kernel);
int sumac_count_nodes(const SumacKernelDescription *kernel, int space);

/* The values of one element in the spaces of a role that come before `space`. */
int sumac_count_dofs_before(const SumacKernelDescription *kernel, SumacRole role, int space);
int sumac_count_dofs(const SumacKernelDescription *kernel, SumacRole role);

/* The role whose spaces a kernel reads from the caller's x, or writes to y. SUMAC_NUM_ROLES where there is none. */
SumacRole sumac_role_read(SumacKernelKind kind);
SumacRole sumac_role_written(SumacKernelKind kind);

static inline bool sumac_writes_space(const SumacKernelDescription *kernel, int space) {
  return sumac_is_space(kernel->term, space, sumac_role_written(kernel->kind));
}

/* Whether a kernel reads or writes a space. */
bool sumac_uses_space(const SumacKernelDescription *kernel, int space);

/* Whether a kernel runs often enough to repay a long compilation. */
static inline bool sumac_is_hot(const SumacKernelDescription *kernel) { return kernel->kind <= SUMAC_KERNEL_TRANSPOSE; }

int sumac_count_jets_before(const SumacTermDescription *term, SumacRole role, int space);
int sumac_count_jets(const SumacTermDescription *term, SumacRole role);

/* The jets that a point needs room for, since those that are written replace those that are read. */
int sumac_count_held_jets(const SumacKernelDescription *kernel);

/* Whether the determinant alone will not do, and the numbers that a cell's geometry has. See kernels/term/geometry.h.
 */
bool sumac_needs_jacobian(const SumacKernelDescription *kernel);
int sumac_count_geometry_numbers(const SumacKernelDescription *kernel);

/* Whether a product has a form in single precision. See kernels/term/single.h. */
bool sumac_takes_single(const SumacKernelDescription *kernel);

/* Whether the outputs' factor from the geometry can join that of the inputs, which saves its multiplications. */
bool sumac_scales_once(const SumacKernelDescription *kernel);

#endif
