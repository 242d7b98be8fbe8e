/** @file Matrices that are applied to a queue's arrays: PETSc's, and Sumac's own sparse ones.
 *
 *  A sparse matrix is not summed across ranks. Each rank has a share, over its own entries and its ghosts, and the
 *  matrix is the sum of the shares. So neither assembly nor a Galerkin product sends anything.
 *
 *  All functions are collective. */
#ifndef SUMAC_PLUGIN_ALGEBRA_ALGEBRA_H
#define SUMAC_PLUGIN_ALGEBRA_ALGEBRA_H

#include "mat/mat.h"

/* map.c */

/** It is `mat` or `sparse`, and has a reference to all of its parts. */
typedef struct {
  Mat mat;
  Vec vecs[2];    /* By side, for a matrix that takes no arrays. */
  Arrays product; /* For a summand with a factor. */

  SumacSparse sparse, transpose, rounded;
  bool has_current_transpose;
  Exchange *exchanges[2]; /* By side. A matrix with whole rows has none for y. An interpolation then has */
  Arrays zeros;           /* these as the ghosts of its transpose's input. */
} LinearMap;

PetscErrorCode LinearMapSetMat(LinearMap *map, Mat mat);

/** Runs a product, a transpose or the diagonal. For the diagonal, `in` is NULL and the mode is to overwrite. */
PetscErrorCode LinearMapApply(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode, const SumacReal *in,
                              SumacReal *out);

/** The same for all but the diagonal. It may leave the queue an open sum. */
PetscErrorCode LinearMapApplyOpen(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode, const SumacReal *in,
                                  SumacReal *out);

/** Tells whether SUMAC_SINGLE_PRODUCT can be anything else than the product. A sparse map must first be rounded. */
PetscErrorCode LinearMapHasSingle(Queue *queue, LinearMap *map, bool *has);
PetscErrorCode LinearMapRound(Queue *queue, LinearMap *map, PetscReal scale);

/** Tells whether a map's `mat` works on that device's arrays, with no copy to PETSc's vectors. Not collective. */
bool LinearMapTakesArrays(const LinearMap *map, const PluginDevice *device);

/** Makes the `transpose` of a sparse map current. */
PetscErrorCode LinearMapTranspose(Queue *queue, LinearMap *map);
PetscErrorCode LinearMapReset(LinearMap *map);

/* from_aij.c */

/** Makes a new map the sparse copy of a square AIJ matrix. */
PetscErrorCode SparseCreateFromAij(Queue *queue, Mat A, LinearMap *map);

/** Gives that copy the present values of A, if its pattern has room for them. */
PetscErrorCode SparseRefillFromAij(Queue *queue, Mat A, LinearMap *map, bool *fits);

/** Makes a new map the sparse copy of P, with the rows of both the entries and the ghosts of `fine`, in blocks of
 *  `fine_size`. */
PetscErrorCode SparseCreateInterpolation(Queue *queue, Mat P, const Exchange *fine, int fine_size, LinearMap *map);

/* to_aij.c */

/** Sums the shares of a square sparse map, in a fixed order, to an AIJ matrix on the host with that block size. */
PetscErrorCode SparseCreateAij(Queue *queue, const LinearMap *map, PetscInt block_size, Mat *A);

/* assembly.c */

/** How the sparse copy of a matrix gets its values. */
typedef struct {
  int block_size;     /* Of the copy. */
  uint64_t signature; /* Of the operators. 0 if the values come through the host. */
  SumacAssembly plan; /* With the next, NULL where the copy is what the matrix's own products use. */
  Operator *ops[MAT_SUMAC_MOST_SUMMANDS];
} Assembly;

/** Makes `map` the sparse copy of a square sumac or AIJ matrix. Both it and `assembly` start as zeros. It `is_new` if
 *  it could not keep its pattern. */
PetscErrorCode AssemblyRun(Queue *queue, Mat A, Assembly *assembly, LinearMap *map, bool *is_new);
PetscErrorCode AssemblyReset(Assembly *assembly);

/* inverse.c */

/** Makes `inverse`, which is new or the last result, `factor` times the inverse of a small sparse map. One that is
 *  singular is made regular, in a way that leaves the solutions of consistent systems as they are. `nullity` is the
 *  number of null vectors that are known. A pivot that changes its sign clears `is_definite`. */
PetscErrorCode SparseInvert(Queue *queue, const LinearMap *map, PetscInt nullity, PetscReal factor, LinearMap *inverse,
                            bool *is_definite);

#endif
