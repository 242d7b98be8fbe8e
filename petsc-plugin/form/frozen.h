/** @file A frozen form: a sum of integrals, complete but for the spaces of its inputs and outputs.
 *
 *  Its structure never changes. Each fill gives it values, and its operators see those that were loaded last. */
#ifndef SUMAC_PLUGIN_FORM_FROZEN_H
#define SUMAC_PLUGIN_FORM_FROZEN_H

#include "form/form.h"

#include <sumac/private/traps.h>

typedef struct FrozenForm FrozenForm;

/** What one fill gives a frozen form: the time, the QFunctions' parameters and the passive arrays. */
typedef struct {
  FrozenForm *form; /* Outlives them. */
  PetscInt references;
  PetscInt num_readers; /* The matrices whose value they are. While there is one, nobody changes them. */
  int64_t fill;         /* The number of the form's fill that wrote them, from 1. */
  PetscReal time;
  SumacReal **arrays; /* By slot, from 0. */
  struct {
    size_t size;
    void *bytes;
  } * parameters; /* Of each QFunction. */
} FormValues;

/** Where a fill finds one array. The pointers hold for as long as the declared form does not change. */
typedef struct {
  const Term *term;
  const Argument *argument; /* The first that has the array. */
  SumacSize length;
  bool is_lent;
  const Space *halo; /* Of a passive vector whose array ends with the values of other ranks' sides, or NULL. */
} FormSlot;

struct FrozenForm {
  PetscInt references;
  MPI_Comm comm;
  PluginDevice *device;
  bool gpu_vectors; /* The vectors that it is meant for are on a GPU. */
  bool deterministic;
  bool like_petsc, is_traced, has_particles, has_halos;
  bool signed_measure; /* A mirrored cell has a negative volume. */
  Mesh *mesh;
  int num_terms;
  Term *terms;
  PlexElement constants[PLEX_MAX_SHAPES]; /* The functions that integrals are tested with. */

  uint64_t hash; /* Of all in the declared form that its structure depends on. */
  int num_slots;
  FormSlot *slots;
  int64_t num_fills;
  FormValues *latest, *loaded; /* Those of the last fill, and those in use. A child has its parent's. */

  /* What the terms borrow. */
  FrozenForm *parent;
  int num_qfunctions, num_restrictions, num_arrays, num_objects, num_spaces;
  struct {
    SumacQFunction core;
    const Term *declared; /* It has the parameters, as a slot has the arrays. */
  } * qfunctions;
  SumacRestriction *restrictions;
  SumacReal **arrays;
  PetscObject *objects;
  Space **spaces;
  SumacSize array_bytes;
};

/* frozen.c */

/** Creates a form with no terms and no mesh, for vectors of `type`. Collective. */
PetscErrorCode FrozenFormCreate(MPI_Comm comm, const PluginOptions *options, VecType type, FrozenForm **form);

/** The same for the device of `parent`, from which the terms may borrow. It has that one's mesh, or an empty one. */
PetscErrorCode FrozenFormCreateChild(FrozenForm *parent, bool shares_mesh, FrozenForm **form);
PetscErrorCode FrozenFormDestroy(FrozenForm **handle);

/** Each gives an empty place for something that the form then owns. It lasts until the next call. */
PetscErrorCode FrozenFormAddTerm(FrozenForm *form, Term **term);
PetscErrorCode FrozenFormAddQFunction(FrozenForm *form, const Term *declared, SumacQFunction **qfunction);
PetscErrorCode FrozenFormAddRestriction(FrozenForm *form, SumacRestriction **restriction);
PetscErrorCode FrozenFormAddSpace(FrozenForm *form, Space ***space);
PetscErrorCode FrozenFormAddSlot(FrozenForm *form, FormSlot slot);

/** Holds a reference to an object, which may be NULL. */
PetscErrorCode FrozenFormKeep(FrozenForm *form, void *object);

/** Allocates zeros in the device's memory that last as long as the form. */
PetscErrorCode FrozenFormAllocate(FrozenForm *form, SumacSize length, SumacReal **array);

/** Gives an argument a restriction to values at the term's points, as [cell or face][value][point]. */
PetscErrorCode FrozenFormRestrictToPoints(FrozenForm *form, const Term *term, Argument *argument);

/** Lets go of the mesh and the lists of cells, where no more operators will be made. */
PetscErrorCode FrozenFormForgetMesh(FrozenForm *form);

/* freeze.c */

/** A residual reads a local vector, with its essential values, and writes a global one. A matrix reads a global one,
 *  and leaves out the terms that have no input. So does an interpolation, whose output is an array at the particles.
 * The last three read a local vector, and write another, or only their stored outputs, or their integrals as
 * [value][cell]. Only that last use has the terms with an integral, and it has no others. */
typedef enum { FORM_RESIDUAL, FORM_MATRIX, FORM_INTERPOLATION, FORM_LOCAL, FORM_STORING, FORM_INTEGRAL } FormUse;

/** Gives a copy of the form whose values are zeros, and by side its two spaces. Destroy all three even on failure.
 *  Collective. */
PetscErrorCode FormFreeze(const Form *form, FormUse use, const PluginOptions *options, FrozenForm **frozen,
                          Space *spaces[2]);

/* hash.c */

/** Gives a number that changes whenever the form would be frozen otherwise. Collective. */
PetscErrorCode FormHash(const Form *form, const PluginOptions *options, uint64_t *hash);

/* values.c */

/** Gives the form new latest values, which are zeros. */
PetscErrorCode FrozenFormRenewValues(FrozenForm *form);

/** Takes the declared form's parameters and arrays into the latest values, or into new ones if a matrix reads those,
 *  and loads them. */
PetscErrorCode FrozenFormFill(FrozenForm *form, PetscReal time);

/** After that, fetches the values of other ranks' sides. Collective. */
PetscErrorCode FrozenFormFetchHalos(FrozenForm *form);

/** Returns the latest values' array of a declared argument. A stored input with no source is filled through this. */
SumacReal *FrozenFormFindArray(const FrozenForm *form, const Argument *declared);

/** Copies the stored outputs of the last application to their vectors. */
PetscErrorCode FrozenFormWriteStored(FrozenForm *form);

/** Has the operators of their form use these values from now on. NULL does nothing. */
PetscErrorCode FormValuesLoad(FormValues *values);
PetscErrorCode FormValuesDestroy(FormValues **handle);

/** Each gives what is loaded at present. */
PetscReal FrozenFormGetTime(const FrozenForm *form);
SumacReal *FrozenFormGetArray(const FrozenForm *form, const Argument *argument);

#endif
