/** @file An AIJ matrix that PETSc assembles, and its twin of the type sumac. */
#ifndef SUMAC_TESTS_PETSC_TWINS_H
#define SUMAC_TESTS_PETSC_TWINS_H

#include "support.h"

enum { OURS, PETSCS };

typedef struct {
  Mat of[2];
  PetscReal size;      /* Bounds the entries of all that was added to it, against which rounding is measured. */
  bool may_lack_zeros; /* It has been summed with a matrix of another pattern, whose zeros ours need not keep. */
} Twins;

/** Makes a call for both, with A and its number i. */
#define OnTwins(twins, ...)                                                                                            \
  for (int i = 0; i < 2; i++) {                                                                                        \
    Mat A = (twins)->of[i];                                                                                            \
    PetscCall(__VA_ARGS__);                                                                                            \
  }

/** Compares what needs no entries: sizes, maps, flags and products. */
PetscErrorCode ExpectAlikeOutside(const Twins *twins);

/** Compares their rows, with the places of zeros too. */
PetscErrorCode ExpectSameRows(const Twins *twins);

/** Each reader compares the results of some operations that need entries. */
int CountReaders(void);
PetscErrorCode RunReader(int number, const Twins *twins, const char **name);

/** Gives a vector of random numbers for the columns of A, or for its rows. */
PetscErrorCode CreateRandomFor(Mat A, bool rows, Vec *x);

/** Tells whether a row and a column with the same number are on the same rank. */
bool IsSquare(Mat A);

#endif
