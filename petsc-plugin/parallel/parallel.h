/** @file A core operator applied to PETSc's vectors across ranks.
 *
 *  An operator is a recipe between two spaces. The same recipe between other spaces gives a block of it, or the same
 *  integrals at a lower degree. */
#ifndef SUMAC_PLUGIN_PARALLEL_H
#define SUMAC_PLUGIN_PARALLEL_H

#include "plex/plex.h"

#include <petscsf.h>
#include <sumac/kernel_list.h>

/* access.c */

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_UPDATE } AccessIntent;

/** A vector's values while a device works on them. */
typedef struct {
  Vec vec;
  PetscScalar *values; /* PETSc's array. */
  SumacReal *array;    /* The values in the device's memory. */
  PetscInt length;
  AccessIntent intent;
  PetscMemType memory; /* Where PETSc's array is. */
  bool in_place;       /* It was borrowed wherever it was, rather than on the host. */
  bool staged;         /* `array` is a copy, since the device is a GPU and PETSc's array is on the host. */
  PluginFailure *failure;
} Access;

/** PETSc uploads a vector in the background, and lets the host overwrite it meanwhile. Call this before the host does.
 */
PetscErrorCode AccessAwaitUpload(Vec vec);

/** Fills a vector with numbers between -1 and 1 that depend only on the seed and on their global index. */
PetscErrorCode AccessSetNoise(Vec vec, int seed);

/** Borrows the values of `vec`, which may be NULL. A copy goes to `*staging`, which is allocated if it is NULL. */
PetscErrorCode AccessBegin(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging, Access *access);

/** The same, but the device's failures go to `failure`, as by PluginDefer(): here, in exchanges and at the end. */
PetscErrorCode AccessBeginDeferring(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging,
                                    PluginFailure *failure, Access *access);

PetscErrorCode AccessEnd(PluginDevice *device, Access *access);

/** Copies a vector to `array`, in the device's memory, or with ACCESS_WRITE from there. */
PetscErrorCode AccessCopy(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal *array);

/* exchange.c */

/** Moves ghost values between ranks. A rank numbers its own entries first, and then its ghosts. */
typedef struct {
  PetscInt references;
  PluginDevice *device;
  PetscInt first, num_owned, num_ghosts;
  PetscInt *ghosts; /* Their global indices, rising. */
  PetscSF owners;   /* From ghosts to owned entries. NULL if no rank has a ghost. */
  PetscSF slots;    /* From ghosts to `received`, where an entry's slots are in the order of the senders' ranks. */
  PetscInt num_received;
  SumacRestriction sum;                         /* From slots to owned entries. */
  SumacReal *in_ghosts, *out_ghosts, *received; /* In the device's memory. */
  PetscScalar *host_ghosts, *host_received;     /* What messages use instead where the vector is staged. */
} Exchange;

/** `ghosts` are rising indices into `layout` that other ranks own. Destroy the result even on failure. Collective. */
PetscErrorCode ExchangeCreate(PluginDevice *device, PetscLayout layout, PetscInt num_ghosts, const PetscInt ghosts[],
                              Exchange **exchange);
PetscErrorCode ExchangeDestroy(Exchange **exchange);

/** Fills `in_ghosts` from their owners. `exchange` may be NULL. Collective among neighbours. */
PetscErrorCode ExchangeFetchBegin(Exchange *exchange, const Access *in);
PetscErrorCode ExchangeFetchEnd(Exchange *exchange, const Access *in);

/** Adds `out_ghosts` to their owners, in the order of the ranks. `exchange` may be NULL. Collective among neighbours.
 */
PetscErrorCode ExchangeSumBegin(Exchange *exchange, const Access *out);
PetscErrorCode ExchangeSumEnd(Exchange *exchange, const Access *out);

/** `values` has an integer for each owned entry and each ghost. The first gives ghosts their owners' values, and the
 *  second gives all copies of an entry the largest. Collective. */
PetscErrorCode ExchangeSpread(const Exchange *exchange, PetscInt values[]);
PetscErrorCode ExchangeAgreeOnLargest(const Exchange *exchange, PetscInt values[]);

/** Prints what a rank sends in one fetch and one sum. Collective. */
PetscErrorCode ExchangeView(const Exchange *exchange, MPI_Comm comm, PetscViewer viewer);

/** Gives the global index of a rank's entry, and -1 for SUMAC_NO_OFFSET. */
PetscInt ExchangeGlobalIndex(const Exchange *exchange, SumacIndex entry);

/* space.c */

/** A kind of vector, and where each cell finds its fields in it. */
typedef struct {
  PetscInt references;
  MPI_Comm comm; /* Of global vectors. */
  PetscInt length;
  Exchange *exchange; /* NULL where vectors hold their own ghosts. */
  int num_shapes, num_fields;
  PlexField *fields;     /* By SpaceNumberField(). One that the space lacks has no offsets. */
  PetscObjectId section; /* Of a space of a DM. */
  IS origin;             /* Of a space whose entries were chosen among another's: those. */
  bool is_of_particles;  /* Its one field is empty, and the outputs to it have restrictions of their own. */
} Space;

/** A field of the DM is one field of a space for each shape of the mesh. */
static inline int SpaceNumberField(int num_shapes, PetscInt field, int shape) {
  return (int)field * num_shapes + shape;
}

/** Creates a space of vectors with no entries. */
PetscErrorCode SpaceCreateEmpty(int num_shapes, int num_fields, Space **space);

/** Gives the fields of the mesh's DM that are `wanted`, in its local vectors. */
PetscErrorCode SpaceCreate(const PlexMesh *mesh, const bool wanted[], Space **space);

/** Moves such a space to the DM's global vectors. Collective. */
PetscErrorCode SpaceMakeGlobal(DM dm, PluginDevice *device, Space *space);

/** Creates a space with the vectors of `model`, whose fields are left to the caller or copied.
 *  Destroy it even on failure. Collective. */
PetscErrorCode SpaceCreateLike(Space *model, Space **space);
PetscErrorCode SpaceCreateCopy(Space *model, Space **space);

/** Shrinks the vectors to the rank's own entries `chosen`, in that order, and drops fields that have none. Collective.
 */
PetscErrorCode SpaceKeepEntries(Space *space, IS chosen);

/** Frees the fields, where no more operators will be made. */
PetscErrorCode SpaceForgetFields(Space *space);
PetscErrorCode SpaceDestroy(Space **handle);

static inline SumacSize SpaceCountWithGhosts(const Space *space) {
  return (SumacSize)space->length + (space->exchange ? space->exchange->num_ghosts : 0);
}

/** Returns the space's one field of the DM, on the first shape that has it, or NULL if it has several. */
const PlexField *SpaceGetOnlyField(const Space *space);

/** Gives the number of components if the vectors hold nothing but whole nodes, and otherwise 1. Collective. */
PetscErrorCode SpaceFindBlockSize(const Space *space, PetscInt *size);

/* recipe.c */

enum { RECIPE_MAX_ARGUMENTS = 32 };

typedef enum {
  INGREDIENT_INPUT,
  INGREDIENT_OUTPUT,
  INGREDIENT_PASSIVE,
  INGREDIENT_BUILTIN,
  INGREDIENT_STORED_OUTPUT,
  INGREDIENT_DROPPED_OUTPUT
} IngredientKind;

/** One array argument of a QFunction. */
typedef struct {
  IngredientKind kind;
  int size; /* At a point. */
  SumacEvaluation evaluation;
  SumacBuiltin builtin;
  int field;      /* Of an input or an output, in its space. */
  bool at_points; /* That field's nodes are the term's points, and it takes no basis. */

  /* Of passive and stored values. Those at the points have an element with no nodes. */
  PlexElement element;
  SumacRestriction restriction;
  SumacReal *array;
  int slot;        /* Unless it is 0, the array is in its place that of this number in a fill's values, from 1, */
  SumacSize start; /* from this entry on. */
} Ingredient;

typedef struct {
  SumacQFunction qfunction;
  SumacLinearity linearity;
  PlexRule rule;
  PlexDomain domain;  /* With no list, all cells. */
  SumacPoints points; /* Of a term at particles, which has only the shape of its rule. The recipe owns them. */
  int num_ingredients;
  Ingredient ingredients[RECIPE_MAX_ARGUMENTS];
} RecipeTerm;

typedef struct RecipeValues RecipeValues;

/** A sum of integrals, but for the spaces of their inputs and outputs. All the operators that are made from it see the
 *  values that were loaded last. */
typedef struct Recipe {
  PetscInt references;
  MPI_Comm comm;
  PluginDevice *device;
  bool gpu_vectors; /* The vectors that it is meant for are on a GPU. */
  bool deterministic;
  RecipeValues *latest, *loaded; /* Those of the last fill, and those in use. A child has its parent's. */
  PlexCoordinates coordinates;
  int num_terms;
  RecipeTerm *terms;

  /* What the terms borrow. */
  struct Recipe *parent;
  int num_qfunctions, num_restrictions, num_arrays, num_objects;
  SumacQFunction *qfunctions;
  SumacRestriction *restrictions;
  SumacReal **arrays;
  PetscObject *objects;
  SumacSize array_bytes;
} Recipe;

/** Creates a recipe with no terms, for vectors of `type`. Collective. */
PetscErrorCode RecipeCreate(MPI_Comm comm, const PluginOptions *options, VecType type, Recipe **recipe);

/** The same for the device of `parent`, from which the terms may borrow. */
PetscErrorCode RecipeCreateChild(Recipe *parent, Recipe **recipe);
PetscErrorCode RecipeDestroy(Recipe **handle);

/** Each gives an empty place for something that the recipe then owns. It lasts until the next call. */
PetscErrorCode RecipeAddTerm(Recipe *recipe, RecipeTerm **term);
PetscErrorCode RecipeAddQFunction(Recipe *recipe, SumacQFunction **qfunction);
PetscErrorCode RecipeAddRestriction(Recipe *recipe, SumacRestriction **restriction);

/** Holds a reference to an object, which may be NULL. */
PetscErrorCode RecipeKeep(Recipe *recipe, void *object);

/** Allocates zeros in the device's memory that last as long as the recipe. */
PetscErrorCode RecipeAllocate(Recipe *recipe, SumacSize length, SumacReal **array);

/** A child that has no cells of its own has its parent's. */
static inline const PlexCoordinates *RecipeGetCoordinates(const Recipe *recipe) {
  return recipe->coordinates.values || !recipe->parent ? &recipe->coordinates : &recipe->parent->coordinates;
}

/** Returns the number of points of each of the term's cells or faces. */
static inline int RecipeTermCountPoints(const RecipeTerm *term) {
  return PlexRuleCountPoints(&term->rule, term->domain.faces != NULL);
}

/** Gives an ingredient a restriction to values at the term's points, as [cell or face][value][point]. */
PetscErrorCode RecipeLayOutAtPoints(Recipe *recipe, const RecipeTerm *term, Ingredient *ingredient);

/** Frees the coordinates and the restrictions, where no more operators will be made. */
PetscErrorCode RecipeForgetMesh(Recipe *recipe);

/* values.c */

/** What one fill gives a recipe: the time, the QFunctions' parameters and the passive arrays. */
struct RecipeValues {
  Recipe *recipe; /* Outlives them. */
  PetscInt references;
  PetscInt num_readers; /* The matrices whose value they are. While there is one, nobody changes them. */
  PetscReal time;
  int num_arrays;
  struct {
    SumacSize length;
    SumacReal *entries;
  } * arrays;
  struct {
    size_t size;
    void *bytes;
  } * parameters; /* Of each QFunction. */
};

/** Gives a new recipe its first values, with room for `num_arrays` calls of RecipeMakeVariable(). */
PetscErrorCode RecipeCreateValues(Recipe *recipe, int num_arrays);

/** Moves an array of RecipeAllocate() to the next slot of the values, so that each fill can have its own. */
void RecipeMakeVariable(Recipe *recipe, SumacReal *array, SumacSize length);

/** Makes the latest values free to be written, by new arrays if a matrix reads the present ones, and loads them. */
PetscErrorCode RecipeBeginFill(Recipe *recipe, PetscReal time);

/** Sets the parameters of one QFunction in the latest values. */
PetscErrorCode RecipeSetParameters(Recipe *recipe, int qfunction, size_t size, const void *parameters);

/** Has the operators of their recipe use these values from now on. NULL does nothing. */
PetscErrorCode RecipeValuesLoad(RecipeValues *values);
PetscErrorCode RecipeValuesDestroy(RecipeValues **handle);

/** Each gives what is loaded at present. */
PetscReal RecipeGetTime(const Recipe *recipe);
SumacReal *RecipeGetArray(const Recipe *recipe, const Ingredient *ingredient);

/* operator.c */

/** The vectors that an operator reads, or those that it writes. */
typedef struct {
  Space *space; /* Both sides may have the same one. */
  SumacReal *staging;
} ParallelSide;

typedef struct {
  PetscInt references;
  int64_t id; /* Unique in the process. */
  MPI_Comm comm;
  Recipe *recipe;
  PluginDevice *device;
  bool symmetric;   /* Certainly so. */
  bool couples_all; /* One term couples all the fields of its two spaces, in all of the rank's cells. */
  bool *has_term;   /* For each of the recipe's terms, whether the core operator has it. */
  SumacOperator core;
  ParallelSide x, y;
  bool ready[SUMAC_ASSEMBLY + 1];
  double flops;
  char backend[256];
} ParallelOperator;

/** Creates the operator of `recipe` from x to y, with a reference to each. A field that a space lacks is zero as an
 *  input, and dropped as an output. Destroy the result even on failure. Collective. */
PetscErrorCode ParallelOperatorCreate(Recipe *recipe, Space *x, Space *y, ParallelOperator **op);

/** Drops a reference. Collective. */
PetscErrorCode ParallelOperatorDestroy(ParallelOperator **handle);

/** Adds the kernels of `action` to a list of PluginCompile(). Not collective. */
PetscErrorCode ParallelOperatorListKernels(ParallelOperator *op, SumacAction action, SumacKernelList list);

/** Makes `action` ready, compiling each kernel on one rank only. Applying does this when needed. Collective. */
PetscErrorCode ParallelOperatorSetUp(ParallelOperator *op, SumacAction action);

/** Runs a product, transpose or diagonal. `in` is NULL for the diagonal, and where no term has an input. Collective. */
PetscErrorCode ParallelOperatorApply(ParallelOperator *op, SumacAction action, SumacMode mode, Vec in, Vec out);

/** Names the device, and says if vectors are copied to reach it. The operator owns the result. Not collective. */
const char *ParallelOperatorGetBackend(ParallelOperator *op);

/** Describes the operator to an ASCII viewer. Collective. */
PetscErrorCode ParallelOperatorView(ParallelOperator *op, PetscViewer viewer);

/* terms.c */

/** Adds the recipe's terms to `core`, and finds out whether the operator is symmetric on this rank. */
PetscErrorCode ParallelOperatorAddTerms(ParallelOperator *op);

/** Points the core operator to the values that its recipe has loaded. */
PetscErrorCode ParallelOperatorBindValues(ParallelOperator *op);

/* assembly.c: both sides need an exchange, and all are collective. */

/** Counts the entries of the rank's element matrices, and refuses more than PETSc can index. */
PetscErrorCode ParallelOperatorCountEntries(ParallelOperator *op, PetscCount *count);

/** Tells whether a matrix gets the operator's own pattern by the COO interface, even if it has a DM's. */
PetscErrorCode ParallelPrefersCOO(Mat A, bool *prefers);

/** Replaces the entries of A by those of the operator. Unless it `has_pattern`, A gets one. */
PetscErrorCode ParallelOperatorAssemble(ParallelOperator *op, bool has_pattern, Mat A);

/** The same for the entries between a row and a column with the same number in `blocks`, which has the ghosts too. */
PetscErrorCode ParallelOperatorAssembleBlocks(ParallelOperator *op, const PetscInt blocks[], Mat A);

#endif
