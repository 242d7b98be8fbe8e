/** @file What PETSc would integrate for a PetscDS, and the application's functions that it would call. */
#ifndef SUMAC_PLUGIN_DS_INTEGRAL_H
#define SUMAC_PLUGIN_DS_INTEGRAL_H

#include "operator/operator.h"

#include <petscds.h>

enum { DS_MAX_FIELDS = 8 };

/** The arguments of one of PETSc's local callbacks. */
typedef struct {
  DM dm;
  Vec u, rate; /* Local. The second is NULL unless the callback is an implicit one of TS. */
  PetscReal time, shift;
  bool is_explicit; /* It is the right-hand side of TS. */
} State;

/** Which of the weak form's functions are meant. The last are those that the shift multiplies. */
typedef enum { DS_RESIDUAL, DS_JACOBIAN, DS_PRECONDITIONER, DS_DYNAMIC } DsPart;

/** What an evaluation wants. */
typedef struct {
  DsPart part;
  bool derives;                    /* It takes the residual's derivative even where the application has a Jacobian. */
  bool boundary_parts[DS_DYNAMIC]; /* Those that the boundaries add to it. */
} DsWanted;

/** A pointwise function, and where its results go. Calls with the same results are a block. */
typedef struct {
  void (*function)(void);
  DsPart part;
  int order; /* 0 for f0 and g0, and so on. */
  int test, trial;
  int at, end;  /* Among the results. Calls are in the order of these. */
  bool on_host; /* It is not traced. */
} Call;

/** The place of each kind of value among those of a point. The fields' values come first, at 0. */
typedef struct {
  int gradient, rate, aux, aux_gradient, position;
  int determinant; /* Of the cell or the face. */
  int normal, end; /* Only a face has one. */
} PointLayout;

typedef struct Structure Structure;

/** A region or a part of the boundary. It borrows all from the DM, and lasts for one evaluation. */
typedef struct {
  const State *state;
  const DsWanted *wanted;
  PetscDS ds;
  PetscWeakForm form;
  DMLabel label; /* With the value, the key of the functions too. */
  PetscInt value;
  PetscInt boundary, tested; /* Of faces: the boundary's number, and its field. For a region both are -1. */
  bool is_left;              /* They are left to PETSc. */
  bool has_fields;           /* Of a region: some field is as explicit or implicit as the evaluation. */
  int cell_dim, num_points;
  PetscInt dim; /* Of the space. */
  PetscInt num_fields, fields[DS_MAX_FIELDS], *offsets, *gradient_offsets;
  Vec aux;
  DM aux_dm;
  PetscInt num_aux_fields, *aux_offsets, *aux_gradient_offsets;
  PetscInt num_constants;
  const PetscScalar *constants;
  PointLayout layout;

  /* The results of a residual are f0 of all fields and then f1, which are the test jets. Those of a matrix are its
   * `num_entries` entries, as many of the dynamic part, and then the residual's. */
  DsPart part;
  bool has_jacobian; /* The application has given one, or a preconditioner form. */
  bool derives;      /* The matrix is the residual's derivative, whatever the application's is. */
  int num_calls, num_entries, num_results;
  Call *calls;
  SumacReal *results; /* The list's. */

  /* Where the sampler puts a matrix's entries. */
  Structure *structure;
  SumacReal *stored; /* [cell][stored value][point], or NULL. */

  SumacReal last_place[2]; /* The cell and the point of the last visit in this run. */
} Integral;

static inline bool IntegralIsOnFaces(const Integral *integral) { return integral->boundary >= 0; }

/** The jets are the values of all components, and then their gradients. Each field has a group of each. */
static inline int IntegralCountJets(const Integral *integral) { return integral->layout.rate; }

static inline int IntegralFirstJet(const Integral *integral, int group) {
  const int field = group % (int)integral->num_fields;

  if (group == 2 * integral->num_fields) return IntegralCountJets(integral);
  return (int)(group == field ? integral->offsets[field]
                              : integral->layout.gradient + integral->offsets[field] * integral->dim);
}

/** Returns how many results the application's functions may write past their own. */
int IntegralCountSlack(const Integral *integral);

/* integral.c */

typedef struct {
  int count, num_regions; /* The regions come first. */
  Integral *at;
  SumacReal *results;     /* For one visit to any of them. */
  bool leaves_boundaries; /* To PETSc, on some rank. */
} Integrals;

/** Lists the regions and the boundaries that have functions, and refuses regions that Sumac cannot take. Destroy the
 *  result even on failure. */
PetscErrorCode IntegralsCreate(const State *state, const DsWanted *wanted, Integrals *integrals);
PetscErrorCode IntegralsDestroy(Integrals *integrals);

/** Gives a number that changes with the sections, the domains and the vectors that the first `count` share. */
PetscErrorCode IntegralsHash(const Integrals *integrals, int count, uint64_t *hash);

/** Refuses auxiliary fields that Sumac cannot take. */
PetscErrorCode IntegralCheckAux(const Integral *integral);

/** Gives the rank's cells or faces, in rising order. */
PetscErrorCode IntegralGetItems(const Integral *integral, IS *items);

/** Adds a term over the integral's domain, whose source and arguments are left to the caller. */
PetscErrorCode IntegralAddTerm(const Integral *integral, Form *form, const char name[], SumacLinearity linearity,
                               Term **term);

/* calls.c */

PetscErrorCode IntegralListCalls(Integral *integral);

/** One entry of the matrix D at a point, between a test jet and a trial jet. */
typedef struct {
  int row, column;
  bool is_coupling; /* Between two fields, or between a value and a gradient, whose units differ. */
} EntryPlace;

PetscErrorCode IntegralListEntries(const Integral *integral, EntryPlace places[]);

/** Calls the application's function with the values of a point. It adds to its part of the results, or sets them. */
void IntegralCall(const Integral *integral, const Call *call, const SumacReal point[]);

/** Prints a call's role and its function's name, such as "g3 of fields 0 and 1 (Tangent)". */
PetscErrorCode IntegralNameCall(const Integral *integral, const Call *call, size_t size, char name[]);

/* sites.c */

/** A point at which PETSc calls the functions, with the geometry that it uses there. */
typedef struct {
  PetscInt cell, face; /* The second is a place in the cell's cone, and 0 for a point inside. */
  PetscInt point;      /* Of the face or the cell, in the elements' tabulations. */
  PetscReal position[3], normal[3], determinant, weight;
  PetscFEGeom map;      /* Of the cell. It borrows from the sites. */
  PetscFEGeom test_map; /* What a residual's test functions take in its place. */
} Site;

typedef struct {
  IS items;
  const PetscInt *numbers;
  PetscInt count, num_points;
  PetscQuadrature quadrature;
  PetscFEGeom *geometry;
} Sites;

/** For some of the integral's cells or faces. Destroy the result even on failure. */
PetscErrorCode SitesCreate(const Integral *integral, IS items, Sites *sites);
PetscErrorCode SitesDestroy(Sites *sites);
PetscErrorCode SitesGet(const Sites *sites, const Integral *integral, PetscInt item, PetscInt point, Site *site);

/** Gives the values of a point. Only those of the site's cell are fetched from a GPU. */
PetscErrorCode SiteEvaluate(const Site *site, const Integral *integral, PluginDevice *device, SumacReal point[]);

/* faces.c */

/** A face's point has these behind its normal. A map takes a kernel's gradients to those of PETSc, as [from][to]. */
typedef struct {
  int scale; /* PETSc's measure over the kernel's. */
  int trial_map, test_map, end;
} FaceLayout;

FaceLayout FacesGetLayout(const Integral *integral);

/** Gives all from the position on at the points of a term, in the device's memory, or refuses the boundary. */
PetscErrorCode FacesCreateData(const Integral *integral, const Mesh *mesh, PluginDevice *device, SumacReal **data);

/* differences.c: each refuses what PETSc would do otherwise than Sumac. */

/** `fields` are the DM's numbers of those of `ds`, or NULL if they are the same. */
PetscErrorCode CheckElements(DM dm, PetscDS ds, PetscInt num_fields, const PetscInt fields[]);

/** For one region, when a residual or a matrix is asked for. */
PetscErrorCode CheckRegion(DM dm, const Integral *integral);
PetscErrorCode CheckPrinting(DM dm, const Integral *integral);

/** For the forms of the regions and the boundaries, when the Jacobian is also its own preconditioner or is not. */
PetscErrorCode CheckPreconditionerForms(DM dm, bool is_one_matrix);

/** For the cells and their geometry. `passed` starts as 0, and spares the work while nothing changes. Collective. */
PetscErrorCode CheckMesh(DM dm, const PluginOptions *options, uint64_t *passed);

#endif
