/* Most of PETSc's preconditioners reach a sumac matrix through its operations. Those here look at its type instead, so
 * it is exposed as AIJ while they are set up. They keep the matrix itself, and so never an old copy of it. */
#include "intercept/intercept.h"
#include "mat/mat.h"

#include <petsc/private/pcimpl.h>

/* A factorization could ask the matrix, but not where it was first set up inside one of the others, as a smoother. */
static const char *const types[] = {"amgx", "cholesky", "cp",       "gamg", "hpddm", "icc", "ilu",      "lu",
                                    "ml",   "parms",    "pbjacobi", "qr",   "spai",  "tfs", "vpbjacobi"};
static const char data_key[] = "SumacIntercepted";
static PetscFunctionList constructors;

typedef struct {
  PetscErrorCode (*set_up)(PC); /* PETSc's. */
  PetscObjectId blocks;         /* The point blocks of the last set-up, or 0. */
} Intercepted;

static PetscErrorCode PCCreate_Intercepted(PC pc);

/* These two get a matrix with only the blocks. They point into it, and on a GPU they take no second one. So they keep
 * it alive, and start afresh for another, with no options to lose. */
static PetscErrorCode SetUpPointBlocks(PC pc, bool variable, Intercepted *intercepted) {
  Mat own = pc->pmat, blocks = own;
  PetscObjectId id = 0;

  PetscFunctionBegin;
  if (MatIsSumac(own)) PetscCall(MatSumacGetPointBlocks(own, variable, &blocks));
  if (blocks != own) PetscCall(PetscObjectGetId((PetscObject)blocks, &id));
  if (id != intercepted->blocks) {
    pc->flag = DIFFERENT_NONZERO_PATTERN;
    PetscCall(pc->ops->destroy(pc));
    PetscCall(PCCreate_Intercepted(pc));
    PetscCall(PetscObjectCompose((PetscObject)pc, "SumacPointBlocks", id ? (PetscObject)blocks : NULL));
    intercepted->blocks = id;
  }
  pc->pmat = blocks;
  const PetscErrorCode code = intercepted->set_up(pc);
  pc->pmat = own;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc 3.26 goes on with the first transpose that it made of such a factor, so each set-up needs a new factor. */
static bool KeepsStaleTranspose(PC pc) {
  const char *type = ((PetscObject)pc)->type_name, *mat_type = ((PetscObject)pc->pmat)->type_name;

  return mat_type && strcmp(mat_type, MATSEQAIJKOKKOS) == 0 &&
         (strcmp(type, PCCHOLESKY) == 0 || strcmp(type, PCICC) == 0 || strcmp(type, PCLU) == 0);
}

static PetscErrorCode PCSetUp_Intercepted(PC pc) {
  const char *type = ((PetscObject)pc)->type_name;
  const bool is_variable = strcmp(type, PCVPBJACOBI) == 0;
  MAT_SUMAC_EXPOSURE(exposure);
  Intercepted *intercepted;
  char why[128];

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&intercepted));
  if (is_variable || strcmp(type, PCPBJACOBI) == 0) PetscFunctionReturn(SetUpPointBlocks(pc, is_variable, intercepted));
  PetscCall(PetscSNPrintf(why, sizeof why, "the preconditioner %s needs entries", type));
  const bool is_multigrid = strcmp(type, PCGAMG) == 0 || strcmp(type, "amgx") == 0;
  PetscCall(ExposureBeginFor(pc->pmat, is_multigrid ? FOR_GPU : FOR_ANY_USE, why, false, &exposure));
  if (KeepsStaleTranspose(pc)) pc->flag = DIFFERENT_NONZERO_PATTERN;
  PetscCall(intercepted->set_up(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Intercepted(PC pc) {
  PetscErrorCode (*construct)(PC);
  Intercepted *intercepted;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(constructors, ((PetscObject)pc)->type_name, &construct));
  PetscCall(construct(pc));
  PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&intercepted));
  if (!intercepted) {
    PetscCall(PluginCallocSmall(1, &intercepted));
    PetscCall(PluginAttach((PetscObject)pc, data_key, intercepted, PluginFreeContents));
  }
  /* One type may begin as another, which has been intercepted already. */
  if (pc->ops->setup && pc->ops->setup != PCSetUp_Intercepted) {
    *intercepted = (Intercepted){.set_up = pc->ops->setup};
    pc->ops->setup = PCSetUp_Intercepted;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetConstructors(void) { return PetscFunctionListDestroy(&constructors); }

PetscErrorCode InterceptConstructor(PCType type, PetscErrorCode (*replacement)(PC), PetscFunctionList *own) {
  PetscErrorCode (*construct)(PC);

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(PCList, type, &construct));
  if (!construct) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListAdd(own, type, construct));
  PetscCall(PCRegister(type, replacement));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterceptPreconditioners(void) {
  PetscFunctionBegin;
  PetscCall(PCInitializePackage());
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++)
    PetscCall(InterceptConstructor(types[i], PCCreate_Intercepted, &constructors));
  PetscCall(PetscRegisterFinalize(ForgetConstructors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
