/** @file Two DMs that are made alike, of which one has chosen Sumac and the other is left to PETSc's own routines. */
#ifndef SUMAC_TESTS_PETSC_PAIRS_H
#define SUMAC_TESTS_PETSC_PAIRS_H

#include "support.h"

/** A sanitizer's checks are paths that abort, and would keep a function from being traced. */
#define TRACEABLE __attribute__((no_sanitize("address", "undefined")))

enum { OURS, PETSCS };

typedef struct {
  MeshSpec mesh;
  const char *options; /* Unless NULL, these make the mesh instead. It gets the two labels of a MeshSpec. */
  bool is_curved;
  PetscInt degree;     /* Of field 0, which has three components. Field 1 is discontinuous, and 2 has degree 0. */
  const char *element; /* Unless NULL, the options of the only field instead, which has two components. */
} PairSpec;

typedef struct {
  DM dms[2];
  Vec locals[2]; /* They exist from the first call of ResetPair() on. */
} Pair;

/** Meshes and degrees of every kind that Sumac projects on. The list ends with degree 0. */
extern const PairSpec pair_specs[];

/** Each DM has its PetscDS, and no condition or section yet. */
PetscErrorCode CreatePair(PairSpec spec, Pair *pair);
PetscErrorCode DestroyPair(Pair *pair);

/** Gives both DMs new local vectors, with the same values of no pattern. */
PetscErrorCode ResetPair(Pair *pair);

/** Expects the local vectors to be the same to `tolerance`, with NaN in the same entries, and on some rank to differ
 *  from what ResetPair() gave. */
PetscErrorCode ExpectSameLocals(const Pair *pair, PetscReal tolerance);

/** Returns how far a position may be from PETSc's, which is 0 but on simplices in a PETSc that is tuned for a CPU. */
PetscReal GetPositionTolerance(PairSpec spec);

/** Keeps what is printed to PETSc's stderr. The second expects the first rank to have printed one line that has these
 *  words, or with NULL nothing. */
PetscErrorCode CatchLines(void);
PetscErrorCode ExpectLine(const char words[]);

/** Gives the coordinates themselves, so that its values show the last bit of a position. */
Function Position;

#endif
