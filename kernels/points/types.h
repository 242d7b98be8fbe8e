/* How a generated file describes a basis at points. The library compiles this file too. */
#ifndef SUMAC_KERNELS_POINTS_TYPES_H
#define SUMAC_KERNELS_POINTS_TYPES_H

/* The modes of src/basis/modes.h, and where a kernel keeps what belongs to them. */
typedef struct {
  int size;            /* The factors of a direction. It is 0 for a space that lies at the points. */
  int simplex_dim;     /* The first so many directions are those of a simplex. */
  int numbers_at;      /* In sumac_numbers: each direction's roots, and then its scales. */
  int matrix_at;       /* In the tables, as [node][component][mode]. Negative where the modes are the nodes. */
  int coefficients_at; /* In an item's work array, as [component][mode]. */
  int factors_at;      /* In a point's record, as [value, then derivative][direction][factor]. */
} SumacModeUse;

#endif
