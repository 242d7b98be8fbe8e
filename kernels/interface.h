/* The interface between the generator, in src/codegen, and the loops in this folder. Both sides compile this file.
 *
 * The loops are ordinary source, in which every size is a constant. The generator writes a main file with only what
 * varies, in this order:
 *
 *   1. the constants of the target, and an include of platform.h
 *   2. the constants of the QFunction's call, and the declaration of sumac_call_qfunction()
 *   3. the kernel's own constants, numbers, spaces, fields and lists
 *   4. an include of the loops: term/kernel.h, or pointwise.h for a QFunction that is applied alone
 *   5. the user's files, checked by signature.h, and the definition of sumac_call_qfunction()
 *
 * So no macro of the user's reaches the loops. What changes from one launch to the next is in arguments.h. The kernels
 * of lattices share step 1 and signature.h, and lattice/kernel.h describes the rest of their main file.
 *
 * These words are used throughout:
 *
 *   value   one number of the QFunction's arguments at a point, in physical space
 *   field   one array argument of the QFunction
 *   space   the fields that share a restriction, a basis and an array, and so are loaded and contracted once
 *   jet     one number of a space at a point, in reference space: a component, or its derivative in one direction
 *   item    a cell, a face, or some of a cell's points
 *   lane    one of the SUMAC_LANES items that the CPU works on at once. A GPU's thread has one
 *   slot    the entry of a launch's SumacSlots that says where a space or a stored field is in memory
 *
 * In a tensor term, every cell is treated as three-dimensional, with axes 0, 1 and 2 in the order in which they are
 * contracted on the way from nodes to points. A 2D cell lacks axis 1 and a 1D cell axes 0 and 1: those have one node
 * and one point. The axes that exist are the directions, counted up to SUMAC_CELL_DIM. On a face, direction 0 is the
 * normal one and has one point. The library arranges offsets and geometry to match, so a kernel never meets the
 * reference cell's own order. In a tabulated term the directions are the reference coordinates, and all nodes lie along
 * axis 1. */
#ifndef SUMAC_KERNELS_INTERFACE_H
#define SUMAC_KERNELS_INTERFACE_H

#ifndef __cplusplus
#include <stdbool.h>
#endif

/* Numbers
 *
 * A SumacStored is a number in an array that outlives a launch: a vector, a stored field, the geometry, a table, the
 * places of points or an element matrix. It is a double, and so are a QFunction's numbers. A SumacReal is a number that
 * the loops compute with: in registers, work arrays and sumac_numbers. It is a float where SUMAC_IN_SINGLE, and kernels
 * convert as they load and store. From signature.h on, the name means a double in every kernel. */
typedef double SumacStored;
#if defined(SUMAC_IN_SINGLE) && SUMAC_IN_SINGLE
typedef float SumacReal;
#else
typedef double SumacReal;
#endif

/* Constants
 *
 * For each X(NAME) of a group, the generated file defines SUMAC_NAME as an integer. The generator prints from these
 * lists, so it can define no other. "Whether" means 0 or 1. */
// clang-format off

/* Of every kernel. */
#define SUMAC_TARGET_CONSTANTS(X)                                                                                      \
  X(GPU)           /* Whether the target is one. */                                                                    \
  X(AMD)           /* Whether that is AMD's. */                                                                        \
  X(LANES)         /* Of a SIMD vector, or 1 on a GPU. */                                                              \
  X(WARP)          /* The threads of a GPU that run in step. */                                                        \
  X(SIMDS)         /* Of one compute unit of a GPU. */                                                                 \
  X(IN_SINGLE)     /* Whether it computes in single precision, as a cycle's products may. */                           \
  X(ADDS_ANYWHERE) /* Whether the hardware's atomic add works on all kinds of memory. */

/* Of every kernel that calls a QFunction, by
 *
 *   void sumac_call_qfunction(const void *parameters, SumacStored values[SUMAC_NUM_VALUES]);
 *
 * The values are the active inputs, the outputs, the stored outputs and then the passive inputs. */
#define SUMAC_CALL_CONSTANTS(X)                                                                                        \
  X(DIM)                /* Of the physical space. */                                                                   \
  X(PARAMETER_BYTES)    /* The size of the QFunction's struct of parameters, or 0. */                                  \
  X(NUM_INPUTS)         /* The values of the active inputs. */                                                         \
  X(NUM_OUTPUTS)        /* The values of the outputs that are integrated. */                                           \
  X(NUM_STORED_OUTPUTS) /* The values of the other outputs. In a QFunction that is applied alone, they are summed. */  \
  X(NUM_VALUES)         /* Of all fields. */                                                                           \
  X(IN_REFERENCE_SPACE) /* Whether the QFunction has libCEED's form, and so maps and weighs its own fields. */

/* Whether the QFunction writes value k. */
#define SUMAC_IS_RESULT(k) ((k) >= SUMAC_NUM_INPUTS && (k) < SUMAC_FIRST_PASSIVE)
#define SUMAC_FIRST_PASSIVE (SUMAC_NUM_INPUTS + SUMAC_NUM_OUTPUTS + SUMAC_NUM_STORED_OUTPUTS)

/* Of every term. */
#define SUMAC_TERM_CONSTANTS(X)                                                                                        \
  X(CELL_DIM)         /* Of the reference cell. */                                                                     \
  X(SIMPLEX_DIM)      /* Its first so many directions are those of a simplex, for the metric. */                       \
  X(IS_TABULATED)     /* Whether the bases are applied by tables, as they are at points too. */                        \
  X(AT_POINTS)        /* Whether the points lie anywhere in the cells. */                                              \
  X(IS_DIAGONAL)      /* Whether SUMAC_KIND is that of a diagonal, for the preprocessor. */                            \
  X(IS_CHECK)         /* Likewise for the check of linearity. */                                                       \
  X(IS_SYMMETRIC)     /* Whether the term is declared so. */                                                           \
  X(STORES_RESULTS)   /* Whether each contribution is stored in a place of its own, for the deterministic sum. */      \
  X(VALUES_IN_MEMORY) /* Whether the values are so many that the CPU calls the QFunction out of line. */               \
  X(ROLLS_DIAGONAL)   /* Whether a diagonal loops over the components, with one copy of the QFunction. */              \
  X(NUM_SLOTS)        /* One for each field. */                                                                        \
  X(NUM_ROWS)         /* Of an element matrix. It is 0 in every other kind of kernel. */                               \
  X(NUM_COLUMNS)      /* Likewise. */                                                                                  \
  X(READ_JETS)        /* The jets that a point gets from memory: the passive ones, then the active ones. */            \
  X(ALL_READ_JETS)    /* Those, and the trial functions' jets that a diagonal makes up. */                             \
  X(WRITTEN_JETS)     /* The jets that a point gives. */                                                               \
  X(GEOMETRY_NUMBERS) /* Of one item, as term/geometry.h lays them out. */                                             \
  X(NEEDS_JACOBIAN)   /* Whether its determinant alone will not do. */                                                 \
  X(NEEDS_POSITION)   /* Whether the QFunction takes the position. */                                                  \
  X(NEEDS_TANGENTS)   /* Whether it takes the Jacobian, which on a face is the tangents. */                            \
  X(SCALES_ONCE)      /* Whether the outputs' factor from the geometry joins that of the inputs. */                    \
  X(FACE_SIDE)        /* 0 on cells. On faces it is the sign of the outward normal along direction 0. */               \
  X(HAS_OUTSIDE)      /* Whether each face has a second cell, with geometry numbers of its own. */                     \
  X(ORIENTATION)      /* -1 if the directions are an odd permutation of the reference coordinates, or else 1. */       \
  X(UNDOES_MIRRORS)   /* Whether cells with a negative det J are treated as their mirror images. */                    \
  X(COORDINATE_0)     /* The reference coordinate that each direction stands for. */                                   \
  X(COORDINATE_1)                                                                                                      \
  X(COORDINATE_2)

/* How every term is laid over the hardware. Sizes and steps in work arrays count SumacLanes. */
#define SUMAC_BLOCK_CONSTANTS(X)                                                                                       \
  X(JETS)            /* The jets that a point needs room for, since the written ones replace the read ones. */         \
  X(LONGEST_LINE)    /* The most nodes or points along an axis. */                                                     \
  X(CELL_WORK)       /* The size of one item's work arrays. */                                                         \
  X(BLOCK_CELLS)     /* The items of a GPU's block. */                                                                 \
  X(IS_PATCH)        /* Whether it sums their shared nodes itself, as term/patch.h says. */                            \
  X(THREADS)         /* Of a GPU's block. */                                                                           \
  X(RESIDENT_BLOCKS) /* The blocks that are to fit on one compute unit, which bounds a thread's registers. */          \
  X(ROUNDS_AT_ONCE)  /* The rounds of a GPU's gather whose loads are in flight together. */                            \
  X(WORK_IS_SHARED)  /* Whether a GPU's work arrays are in shared memory, and not in the launch's workspace. */        \
  X(PLANE_IS_OWN)    /* Whether one thread takes a plane through the middle stages. If not, it lies in the cube. */    \
  X(PLANE_AT)        /* Where the CPU has the plane in the workspace. */

/* Of a tensor term. term/stages.h says what the cube and the plane are. The term also has the arrays
 *
 *   sumac_points_0, sumac_weights_0, sumac_points_1, sumac_weights_1   the quadrature along axes 0 and 1
 *   sumac_numbers                                                      the points and the weights along axis 2, and
 *                                                                      then the entries of each SumacMatrix */
#define SUMAC_TENSOR_CONSTANTS(X)                                                                                      \
  X(POINTS_0)           /* The points along each axis. */                                                              \
  X(POINTS_1)                                                                                                          \
  X(POINTS_2)                                                                                                          \
  X(LINES_IN_REGISTERS) /* Whether the jets of a line of points are in registers, so that its loop is unrolled. */     \
  X(LINES_IN_PLANE)     /* Whether they stay in the plane. With neither, they are on the stack. */                     \
  X(CUBE_JET)           /* The steps in the cube: from jet to jet, and along each axis. */                             \
  X(CUBE_0)                                                                                                            \
  X(CUBE_1)                                                                                                            \
  X(CUBE_2)                                                                                                            \
  X(PLANE_JET)          /* The same in the plane. */                                                                   \
  X(PLANE_0)                                                                                                           \
  X(PLANE_1)                                                                                                           \
  X(PLANE_2)

/* Of a tabulated term, and of one at points. src/codegen/tables.h has the layout of the tables. */
#define SUMAC_TABLE_CONSTANTS(X)                                                                                       \
  X(POINTS)             /* Of an item. */                                                                              \
  X(IS_CONDENSED)       /* Whether the points are the rows of a QR factor, and have the weight 1. */                   \
  X(WEIGHTS_AT)         /* Where the weights are in the tables. */                                                     \
  X(PLACES_AT)          /* Where the points' reference coordinates are in the tables. */                               \
  X(IN_REGISTERS)       /* Whether one thread takes a whole item, with the tables in sumac_numbers. */                 \
  X(IN_TILES)           /* Whether tensor cores do its contractions, as term/tiles.h says. */                          \
  X(WORKERS)            /* The threads that share an item. */                                                          \
  X(CHUNK)              /* The points whose jets are held at once. */                                                  \
  X(POINT_BLOCK)        /* The points that one task evaluates. */                                                      \
  X(MOST_SUMS)          /* That one task keeps in registers. */                                                        \
  X(ROUNDS_OF_DIAGONAL) /* The components of the widest basis function in a diagonal, or else 1. */                    \
  X(SUMS_AT)            /* Where the sums at the nodes are in an item's work array. */                                 \
  X(JETS_AT)            /* Where the jets, or the records of points, are in that array. */                             \
  X(WRITTEN_VALUES)     /* The sums at the nodes of one item. */

/* Of a term at points. points/stages.h says what a record is. Its sumac_numbers are as SumacModeUse says. */
#define SUMAC_POINTS_CONSTANTS(X)                                                                                      \
  X(UNROLLS_MODES) /* Whether the loops over modes are unrolled. */                                                    \
  X(MOST_FACTORS)  /* That any basis has along one direction. */                                                       \
  X(RECORD)        /* The size of a point's record. */                                                                 \
  X(RECORD_JETS)   /* Where the jets are in it. */                                                                     \
  X(SUMS_END)      /* Where the sums of nodes and of modes end in an item's work array. */

// clang-format on

/* Lists
 *
 * A list is a macro that applies its argument X to each of its members. "Read" and "written" are from the kernel's
 * side, so a transpose reads the term's outputs. Passive fields are always read.
 *
 *   SUMAC_READ_SPACES, SUMAC_WRITTEN_SPACES   X(space)         those that are gathered, and those that are scattered
 *   SUMAC_PASSIVE_FIELDS                      X(field)         the passive inputs, built-in ones included
 *   SUMAC_READ_FIELDS, SUMAC_WRITTEN_FIELDS   X(field)         the others that are read, and those that are written
 *   SUMAC_OUTPUT_FIELDS                       X(field)         the outputs that are integrated
 *   SUMAC_DIAGONAL_PAIRS                      X(test, trial)   in a diagonal, the spaces that have one restriction
 *   SUMAC_WRITTEN_PAIRS                       X(test, trial)   each written space, with that partner or else itself
 *   SUMAC_EACH_VALUE                          X(k)             the numbers of all values, if SUMAC_VALUES_IN_MEMORY
 *
 * A QFunction that is applied alone has SUMAC_POINTWISE_INPUTS, _OUTPUTS, _SUMS and _UNIFORMS in their place, with
 * X(the number of the array, its first value, its size). */

/* Spaces and fields */

/* The generated file defines SUMAC_KIND as one of these. */
typedef enum {
  SUMAC_KERNEL_PRODUCT,
  SUMAC_KERNEL_TRANSPOSE,
  SUMAC_KERNEL_DIAGONAL,
  SUMAC_KERNEL_MATRIX,
  SUMAC_KERNEL_CHECK,
  SUMAC_KERNEL_SINGLE, /* The library's name for a product with SUMAC_IN_SINGLE, whose SUMAC_KIND is the first. */
  SUMAC_NUM_KERNEL_KINDS
} SumacKernelKind;

/* The generated file defines SUMAC_GEOMETRY as one of these. They go from the cheapest to the most general. */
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

/* Where a field or a space has its jets, among those that a point reads or among those that it writes. */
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

/* The generated file defines sumac_space_<f> for each space that the kernel uses, where f is its first field. */
typedef struct {
  SumacJets jets;
  bool active, is_signed;
  int first_dof; /* Its first row or column in an element matrix. */
  int nodes[3];
  SumacMatrix value[3], derivative[3]; /* By axis. Those of a space that the kernel writes are transposed. */
  SumacTableUse table;
} SumacSpace;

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
  SUMAC_FIELD_CELL_SIZE,
  SUMAC_FIELD_METRIC,
  SUMAC_FIELD_FACE_SIZE,
  SUMAC_FIELD_SKIPPED
} SumacFieldKind;

typedef enum { SUMAC_PIOLA_NONE, SUMAC_PIOLA_COVARIANT, SUMAC_PIOLA_CONTRAVARIANT } SumacPiola;

/* The generated file defines sumac_field_<f> for each field. */
typedef struct {
  SumacFieldKind kind;
  int first_value; /* Among all the QFunction's values: active inputs, then outputs, then the rest. */
  int size;
  int sides; /* With 2, its components are [component][side], and its values [side][value]. */
  bool mapped, weighted;
  SumacPiola piola; /* Unless the field is mapped, the QFunction applies it. */
  SumacJets jets;
} SumacField;

/* The modes of src/basis/modes.h, and where a kernel keeps what belongs to them. A term at points has
 * sumac_space_<f>_modes for each field, and sumac_geometry_modes. */
typedef struct {
  int size;            /* The factors of a direction. It is 0 for a space that lies at the points. */
  int simplex_dim;     /* The first so many directions are those of a simplex. */
  int numbers_at;      /* In sumac_numbers: each direction's roots, and then its scales. */
  int matrix_at;       /* In the tables, as [node][component][mode]. Negative where the modes are the nodes. */
  int coefficients_at; /* In an item's work array, as [component][mode]. */
  int factors_at;      /* In a point's record, as [value, then derivative][direction][factor]. */
} SumacModeUse;

#endif
