/* Finds the application's DMPlexes, so that those whose matrices are `sumac` build no sparsity graph and are taken
 * over.
 *
 * A DMPlex is born in its constructor or as a clone, and forgets its changed operations whenever PETSc replaces its
 * mesh by that of another, which it then destroys. So the hooks of all are renewed at each birth and each death. A DM
 * that is missed builds its graph, and its matrix becomes aij and says so. */
#include "intercept/intercept.h"
#include "mat/mat.h"
#include "sys/choice.h"

#include <petsc/private/dmimpl.h>

static const char node_key[] = "SumacTracked";

typedef struct Node {
  DM dm;
  struct Node *next, **link;
} Node;

static Node *tracked;

/* PETSc's own. */
static PetscErrorCode (*construct)(DM), (*create_matrix)(DM, Mat *), (*clone_plex)(DM, DM *);

/* DMPlex decides on the graph before the Mat knows its DM, and the switch that stops it has no getter. */
static PetscErrorCode CreatePlexMatrix(DM dm, Mat *A) {
  const PetscBool skip = dm->prealloc_skip;
  bool is_sumac = false;

  PetscFunctionBegin;
  PetscCall(PluginMakesSumacMatrices(dm, &is_sumac));
  if (is_sumac) dm->prealloc_skip = PETSC_TRUE;
  const PetscErrorCode code = create_matrix(dm, A);
  dm->prealloc_skip = skip;
  PetscCall(code);
  if (!is_sumac) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacSetOrigin(*A, dm));
  PetscCall(InterceptCallbacksForMatrix(dm, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ClonePlex(DM dm, DM *copy) {
  PetscFunctionBegin;
  PetscCall(clone_plex(dm, copy));
  PetscCall(InterceptDM(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewHooks(void) {
  PetscFunctionBegin;
  for (const Node *node = tracked; node; node = node->next) {
    DMOps ops = node->dm->ops;

    if (ops->creatematrix == create_matrix) ops->creatematrix = CreatePlexMatrix;
    if (ops->clone == clone_plex) ops->clone = ClonePlex;
    InterceptMass(node->dm);
    PetscCall(InterceptProjections(node->dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetDM(CompatContents contents) {
  Node *node = CompatContentsPointer(contents);

  PetscFunctionBegin;
  *node->link = node->next;
  if (node->next) node->next->link = node->link;
  PetscCall(PetscFree(node));
  PetscCall(RenewHooks());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LearnOperations(DM model) {
  PetscFunctionBegin;
  create_matrix = model->ops->creatematrix;
  clone_plex = model->ops->clone;
  InterceptLearnMass(model);
  PetscCall(InterceptLearnProjections(model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterceptDM(DM dm) {
  PLUGIN_SCOPED_OBJECT DM model = NULL;
  Node *node;

  PetscFunctionBegin;
  /* A DM from before Sumac was loaded may have routines of the user's, so a new one shows which are PETSc's. */
  if (!create_matrix) PetscCall(DMPlexCreate(PETSC_COMM_SELF, &model));
  PetscCall(PluginGetAttached((PetscObject)dm, node_key, (void **)&node));
  if (!node) {
    PetscCall(PluginCallocSmall(1, &node));
    *node = (Node){dm, tracked, &tracked};
    if (tracked) tracked->link = &node->next;
    tracked = node;
    PetscCall(PluginAttach((PetscObject)dm, node_key, node, ForgetDM));
    PetscCall(InterceptCallbacks(dm));
  }
  PetscCall(RenewHooks());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePlex(DM dm) {
  PetscFunctionBegin;
  PetscCall(construct(dm));
  if (!create_matrix) PetscCall(LearnOperations(dm));
  PetscCall(InterceptDM(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterceptNewDMs(void) {
  PetscFunctionBegin;
  PetscCall(DMInitializePackage());
  PetscCall(PetscFunctionListFind(DMList, DMPLEX, &construct));
  PetscCall(DMRegister(DMPLEX, CreatePlex));
  PetscFunctionReturn(PETSC_SUCCESS);
}
