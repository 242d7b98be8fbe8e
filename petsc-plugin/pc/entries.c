/* PETSc's preconditioners that need entries see the assembled copy of a sumac matrix, or its point blocks, while they
 * are set up. Otherwise they keep the sumac matrix, so that PETSc notices when it changes. */
#include "mat/mat.h"

#include <petsc/private/pcimpl.h>

static const char *const types[] = {
    "amgx", "asm",   "bjacobi", "cholesky",  "cp",        "deflation", "fieldsplit",  "gamg", "gasm",
    "hmg",  "hpddm", "hypre",   "icc",       "ilu",       "lu",        "mg",          "ml",   "pbjacobi",
    "qr",   "spai",  "svd",     "telescope", "redundant", "vpbjacobi", "redistribute"};
static const char data_key[] = "SumacEntries";
static PetscFunctionList constructors;
static int num_lending; /* Set-ups that are under way with a copy. */

typedef struct {
  PetscErrorCode (*set_up)(PC), (*set_from_options)(PC, CompatOptionItems); /* PETSc's. */
  PetscObjectId copies[2];                                                  /* Of the last set-up, or 0. */
} Wrapped;

typedef struct {
  bool mat, pmat;
} Needs;

/* Multigrid and fieldsplit need none, unless they multiply matrices. Only they may need those of the operator too. */
static PetscErrorCode FindNeeds(PC pc, Needs *needs) {
  PetscBool is_sumac[2], is_multigrid, is_split;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCMG, &is_multigrid));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCFIELDSPLIT, &is_split));
  *needs = (Needs){.pmat = true};
  if (is_multigrid) {
    PCMGGalerkinType galerkin;

    PetscCall(PCMGGetGalerkin(pc, &galerkin));
    needs->pmat = galerkin != PC_MG_GALERKIN_NONE && galerkin != PC_MG_GALERKIN_EXTERNAL;
    needs->mat = pc->useAmat && (galerkin == PC_MG_GALERKIN_BOTH || galerkin == PC_MG_GALERKIN_MAT);
  } else if (is_split) {
    PCFieldSplitSchurPreType schur = PC_FIELDSPLIT_SCHUR_PRE_A11;
    PetscBool from_mat[2];
    PCCompositeType type;
    Mat given;

    PetscCall(PCFieldSplitGetType(pc, &type));
    if (type == PC_COMPOSITE_SCHUR) PetscCall(PCFieldSplitGetSchurPre(pc, &schur, &given));
    PetscCall(PCFieldSplitGetDiagUseAmat(pc, &from_mat[0]));
    PetscCall(PCFieldSplitGetOffDiagUseAmat(pc, &from_mat[1]));
    needs->pmat = schur != PC_FIELDSPLIT_SCHUR_PRE_A11 && schur != PC_FIELDSPLIT_SCHUR_PRE_USER;
    needs->mat = schur == PC_FIELDSPLIT_SCHUR_PRE_SELFP && (from_mat[0] || from_mat[1]);
  }
  PetscCall(PetscObjectTypeCompare((PetscObject)pc->mat, MATSUMAC, &is_sumac[0]));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc->pmat, MATSUMAC, &is_sumac[1]));
  needs->mat &= is_sumac[0] && pc->mat != pc->pmat;
  needs->pmat &= is_sumac[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunWith(PC pc, Mat mat, Mat pmat, PetscErrorCode (*set_up)(PC)) {
  Mat own_mat = pc->mat, own_pmat = pc->pmat;

  pc->mat = own_mat == own_pmat ? pmat : mat;
  pc->pmat = pmat;
  num_lending++;
  const PetscErrorCode code = set_up(pc);
  num_lending--;
  pc->mat = own_mat;
  pc->pmat = own_pmat;
  return code;
}

bool PCSumacIsLendingEntries(void) { return num_lending > 0; }

static PetscErrorCode Create(PC pc);

static PetscErrorCode SetUp(PC pc) {
  Mat mat = pc->mat, pmat = pc->pmat;
  PetscBool is_fixed, is_variable;
  PetscObjectId ids[2] = {0, 0};
  Needs needs = {0};
  Wrapped *wrapped;
  char why[128];

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&wrapped));
  PetscCall(FindNeeds(pc, &needs));
  PetscCall(PetscSNPrintf(why, sizeof why, "the preconditioner %s needs entries", ((PetscObject)pc)->type_name));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPBJACOBI, &is_fixed));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCVPBJACOBI, &is_variable));
  const bool takes_blocks = is_fixed || is_variable;
  if (needs.mat) {
    PetscCall(MatSumacGetEntries(pc->mat, why, &mat));
    PetscCall(PetscObjectGetId((PetscObject)mat, &ids[0]));
  }
  if (needs.pmat) {
    PetscCall(takes_blocks ? MatSumacGetPointBlocks(pc->pmat, is_variable, &pmat)
                           : MatSumacGetEntries(pc->pmat, why, &pmat));
    PetscCall(PetscObjectGetId((PetscObject)pmat, &ids[1]));
  }
  const bool is_new = ids[0] != wrapped->copies[0] || ids[1] != wrapped->copies[1];
  if (is_new) pc->flag = DIFFERENT_NONZERO_PATTERN;
  /* These two point into their matrix, which they do not keep alive. On a GPU they take no second one, so they start
   * afresh, with no options to lose. */
  if (is_new && takes_blocks) {
    PetscCall(pc->ops->destroy(pc));
    PetscCall(Create(pc));
    PetscCall(PetscObjectCompose((PetscObject)pc, "SumacPointBlocks", (PetscObject)pmat));
  }
  PetscCall(PetscArraycpy(wrapped->copies, ids, 2));
  PetscCall(needs.mat || needs.pmat ? RunWith(pc, mat, pmat, wrapped->set_up) : wrapped->set_up(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factorization that has its matrix would already look for a solver of that type. */
static PetscErrorCode SetFromOptions(PC pc, CompatOptionItems PetscOptionsObject) {
  PetscBool is_sumac, is_factor;
  Mat pmat = pc->pmat;
  Wrapped *wrapped;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&wrapped));
  PetscCall(PetscObjectTypeCompare((PetscObject)pmat, MATSUMAC, &is_sumac));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &is_factor, PCLU, PCILU, PCICC, PCCHOLESKY, PCQR, ""));
  if (is_sumac && is_factor) pc->pmat = NULL;
  const PetscErrorCode code = wrapped->set_from_options(pc, PetscOptionsObject);
  if (is_sumac && is_factor) pc->pmat = pmat;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(PC pc) {
  PetscErrorCode (*construct)(PC);
  Wrapped *wrapped;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(constructors, ((PetscObject)pc)->type_name, &construct));
  PetscCall(construct(pc));
  /* One type may begin as another, which has been wrapped already. */
  PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&wrapped));
  if (!wrapped) {
    PetscCall(PetscNew(&wrapped));
    PetscCall(PluginAttach((PetscObject)pc, data_key, wrapped, PluginFreeContents));
  }
  if (pc->ops->setup && pc->ops->setup != SetUp) {
    wrapped->set_up = pc->ops->setup;
    pc->ops->setup = SetUp;
  }
  if (pc->ops->setfromoptions && pc->ops->setfromoptions != SetFromOptions) {
    wrapped->set_from_options = pc->ops->setfromoptions;
    pc->ops->setfromoptions = SetFromOptions;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseFactor(Mat A, MatFactorType type, Mat *factor) {
  (void)type, (void)factor;
  SETERRQ(PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
          "sumac: a sumac matrix has no entries to factor. Use a PC, or MatConvert() first.");
}

static PetscErrorCode Forget(void) { return PetscFunctionListDestroy(&constructors); }

PetscErrorCode PCSumacWrapTypes(void) {
  PetscFunctionBegin;
  PetscCall(PCInitializePackage());
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++) {
    PetscErrorCode (*construct)(PC);

    PetscCall(PetscFunctionListFind(PCList, types[i], &construct));
    if (!construct) continue;
    PetscCall(PetscFunctionListAdd(&constructors, types[i], construct));
    PetscCall(PCRegister(types[i], Create));
  }
  PetscCall(PetscRegisterFinalize(Forget));
  /* With these listed, PETSc chooses the default preconditioner that it would for aij. */
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSUMAC, MAT_FACTOR_ILU, RefuseFactor));
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSUMAC, MAT_FACTOR_ICC, RefuseFactor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
