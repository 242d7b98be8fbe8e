/* Products of matrices, such as MatPtAP(), in which one is a sumac matrix. AIJ's own routines compute them, and both of
 * their phases see all factors exposed. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

enum { NUM_FACTORS = 3 };

static const char product_key[] = "SumacMatrixProduct";

typedef struct {
  PetscErrorCode (*numeric)(Mat); /* PETSc's. */
  uint64_t storage;               /* Tells the factors' storage that it was made for. */
} Product;

typedef struct {
  Exposure at[NUM_FACTORS];
} Exposures;

static PetscErrorCode ExposuresEnd(Exposures *exposures) {
  PetscFunctionBegin;
  for (int i = 0; i < NUM_FACTORS; i++) PetscCall(ExposureEnd(&exposures->at[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A factor on a GPU brings the product there. It cannot be multiplied with plain AIJ, as PETSc's interpolations are, so
 * those are moved too. */
static PetscErrorCode ExposeFactors(Mat C, Exposures *exposures, uint64_t *storage) {
  Mat factors[NUM_FACTORS] = {C->product->A, C->product->B, C->product->C}, block;
  EntriesUse use = FOR_ANY_USE;
  MatType type = MATAIJ;
  MatInfo info;

  PetscFunctionBegin;
  *storage = 0;
  for (int i = 0; i < NUM_FACTORS; i++)
    if (factors[i] && PluginIsGpuMatType(((PetscObject)factors[i])->type_name)) use = FOR_GPU;
  for (int i = 0; i < NUM_FACTORS; i++) {
    if (MatIsSumac(factors[i]) && PluginIsGpuMatType(MatSumacGetEntriesType(factors[i], use)))
      type = MatSumacGetEntriesType(factors[i], use);
    PetscCall(ExposureBeginFor(factors[i], use, "it is multiplied with another matrix", false, &exposures->at[i]));
  }
  for (int i = 0; i < NUM_FACTORS; i++) {
    PetscBool is_plain, is_aij;

    PetscCall(PetscObjectTypeCompareAny((PetscObject)factors[i], &is_plain, MATSEQAIJ, MATMPIAIJ, ""));
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)factors[i], &is_aij, MATSEQAIJ, MATMPIAIJ, ""));
    if (is_plain && strcmp(type, MATAIJ) != 0) PetscCall(MatConvert(factors[i], type, MAT_INPLACE_MATRIX, &factors[i]));
    if (!is_aij) continue;
    PetscCall(MatGetDiagonalBlock(factors[i], &block));
    PetscCall(MatGetInfo(factors[i], MAT_LOCAL, &info));
    if (block != factors[i]) PetscCall(PluginMixIdentity(storage, block));
    PluginMix(storage, (int64_t)info.nz_used);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyAfresh(Mat C) {
  const Mat_Product *product = C->product;
  PLUGIN_SCOPED_OBJECT Mat fresh = NULL;

  PetscFunctionBegin;
  PetscCall(MatProductCreate(product->A, product->B, product->C, &fresh));
  PetscCall(MatProductSetType(fresh, product->type));
  PetscCall(MatProductSetFromOptions(fresh));
  PetscCall(MatProductSymbolic(fresh));
  PetscCall(MatProductNumeric(fresh));
  PetscCall(AijReplaceValues(fresh, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's routine holds on to the factors' storage, which a matrix may have replaced where AIJ would not. */
static PetscErrorCode MatProductNumeric_Sumac(Mat C) {
  PLUGIN_SCOPED_BY(ExposuresEnd) Exposures exposures = {0};
  uint64_t storage = 0;
  PetscMPIInt changed;
  Product *product;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)C, product_key, (void **)&product));
  PetscCall(ExposeFactors(C, &exposures, &storage));
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)C), !product || storage != product->storage, &changed));
  if (changed >= 0 && product) product->storage = 0;
  PetscCall(changed >= 0 || !product ? MultiplyAfresh(C) : product->numeric(C));
  C->ops->productnumeric = MatProductNumeric_Sumac;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSymbolic_Sumac(Mat C) {
  PLUGIN_SCOPED_BY(ExposuresEnd) Exposures exposures = {0};
  uint64_t storage = 0;
  Product *product;

  PetscFunctionBegin;
  PetscCall(ExposeFactors(C, &exposures, &storage));
  PetscCall(MatProductSetFromOptions(C));
  PetscCall(MatProductSymbolic(C));
  PetscCall(PluginCallocSmall(1, &product));
  *product = (Product){C->ops->productnumeric, storage};
  PetscCall(PluginAttach((PetscObject)C, product_key, product, PluginFreeContents));
  C->ops->productsymbolic = MatProductSymbolic_Sumac;
  C->ops->productnumeric = MatProductNumeric_Sumac;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a dense matrix on the right, PETSc multiplies column by column, which needs no entries. */
PetscErrorCode MatProductSetFromOptions_Sumac(Mat C) {
  const MatProductType type = C->product->type;
  PetscBool is_dense;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)C->product->B, &is_dense, MATSEQDENSE, MATMPIDENSE, ""));
  if (!is_dense || type == MATPRODUCT_ABt) C->ops->productsymbolic = MatProductSymbolic_Sumac;
  PetscFunctionReturn(PETSC_SUCCESS);
}
