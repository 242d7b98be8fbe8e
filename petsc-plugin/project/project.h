/** @file Brings an application's functions of time and position to a DM's vectors, with the results of PETSc's own
 *  routines: projections, L2 differences and essential values.
 *
 *  A function with `is_done` leaves it false, and the work to PETSc, unless the DM has chosen Sumac. It does so too,
 * and says why, wherever its result might not be PETSc's. As in PETSc, only a difference communicates. */
#ifndef SUMAC_PLUGIN_PROJECT_PROJECT_H
#define SUMAC_PLUGIN_PROJECT_PROJECT_H

#include "space/plex/plex.h"

/** One for each field. */
typedef struct {
  PetscReal time;
  PlexFunctionFn **at; /* NULL for a field that is left alone. */
  void **contexts;     /* The array may be NULL. */
} Functions;

/** Which entries of a local vector are written, and how: the arguments of DMProjectFunctionLabelLocal(). */
typedef struct {
  InsertMode mode;
  DMLabel label; /* NULL for the whole mesh. */
  PetscInt num_values, num_components;
  const PetscInt *values, *components; /* The components choose only with INSERT_BC_VALUES. NULL for all. */
} Target;

/* projection.c */

PetscErrorCode ProjectFunctions(DM dm, const Functions *functions, const Target *target, Vec local, bool *is_done);

/* difference.c */

/** Gives the L2 norm of the global vector `u` less the functions, for each field or for all together. Collective. */
PetscErrorCode DifferenceCompute(DM dm, const Functions *functions, Vec u, bool by_field, PetscReal norms[],
                                 bool *is_done);

/* essential.c */

/** A condition with no function for its rate has none, and as a derived rate that of its values. The zeros take the
 * place of all others in a vector that PETSc has marked as a correction. */
typedef enum {
  ESSENTIAL_VALUES,
  ESSENTIAL_RATES,
  ESSENTIAL_DERIVED_RATES,
  ESSENTIAL_ZEROS,
  ESSENTIAL_NUM_KINDS
} EssentialKind;

/** Writes the values of the DM's essential conditions, or their rates, into a local vector where it lives. It also
 *  serves a DM with the section of DMSumacSetUpSection(), whether or not that has chosen Sumac. */
PetscErrorCode EssentialInsert(DM dm, EssentialKind kind, PetscReal time, Vec local, bool *is_done);

/** Calls DMPlexInsertBoundaryValues(), which may be the user's, as though the DM had chosen Sumac. */
PetscErrorCode EssentialInsertForTerms(DM dm, PetscReal time, Vec local);

/** Likewise inserts the derived rates. `time_step` is the scale on which the values change. */
PetscErrorCode EssentialInsertRatesForTerms(DM dm, PetscReal time, PetscReal time_step, Vec local);

/* coordinate_field.c */

/** Notes that PETSc has just made `field` of the DM's coordinates, which spares comparing the two in every cell. */
PetscErrorCode CoordinateFieldNoteSource(DM dm, DMField field);

/** PETSc's geometry comes from that field, and Sumac's from the coordinates. This refuses a DM where they differ. */
PetscErrorCode CoordinateFieldCheck(DM dm, const PluginOptions *options);

#endif
