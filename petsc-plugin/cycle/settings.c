/* The options of the inner preconditioner. Sumac's cycle obeys a few, and any other is left to PETSc's own. */
#include "cycle/cycle.h"

#include <petsc/private/kspimpl.h>
#include <strings.h>

const SmootherSettings cycle_default_smoothers[] = {
    [SMOOTHER_JACOBI_FINEST] = {.steps = 3, .spectrum.transform = {0, 0.08, 0, 1.1}},
    [SMOOTHER_JACOBI] = {.steps = 2, .spectrum.transform = {0, 0.12, 0, 1.1}},
    [SMOOTHER_SCHWARZ] = {.steps = 4, .spectrum = {.kind = KIND_FOURTH, .transform = {0, 0.04, 0, 1.1}}},
    [SMOOTHER_SPARSE_FINEST] = {.steps = 2, .spectrum.transform = {0, 0.1, 0, 1.1}},
    [SMOOTHER_SPARSE] = {.steps = 4, .spectrum.transform = {0, 0.04, 0, 1.1}}};

static const char *const smoother_options[] = {"ksp_max_it",           "ksp_chebyshev_eigenvalues",
                                               "ksp_chebyshev_esteig", "ksp_chebyshev_esteig_steps",
                                               "ksp_chebyshev_kind",   NULL};
static const char *const gamg_options[] = {"threshold",    "threshold_scale",         "aggressive_coarsening",
                                           "agg_nsmooths", "aggressive_square_graph", NULL};

static bool IsAmong(const char name[], const char *const names[]) {
  while (name && *names && strcasecmp(name, *names) != 0) names++;
  return name && *names;
}

static bool IsForeign(const char name[], const void *is_pmg) {
  const char *of_gamg = *(const bool *)is_pmg ? PluginSkipStart(name, "mg_coarse_") : name;

  return !IsAmong(PluginSkipStart(name, "mg_levels_"), smoother_options) &&
         !IsAmong(PluginSkipStart(of_gamg, "mg_levels_"), smoother_options) &&
         !IsAmong(PluginSkipStart(of_gamg, "pc_gamg_"), gamg_options);
}

/* `settings` has the defaults. The options mean what they do to sumacchebyshev, so one of those reads them. */
static PetscErrorCode ReadSmoother(MPI_Comm comm, const char prefix[], SmootherSettings *settings, char foreign[],
                                   size_t size) {
  PLUGIN_SCOPED_OBJECT KSP ksp = NULL;
  PetscBool is_sumacs;

  PetscFunctionBegin;
  PetscCall(KSPCreate(comm, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, prefix));
  PetscCall(KSPAppendOptionsPrefix(ksp, "mg_levels_"));
  PetscCall(KSPSetSkipPCSetFromOptions(ksp, PETSC_TRUE));
  PetscCall(KSPSetType(ksp, KSPSUMACCHEBYSHEV));
  PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, settings->steps));
  *(Spectrum *)ksp->data = settings->spectrum;
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPSUMACCHEBYSHEV, &is_sumacs));
  if (!is_sumacs || ksp->max_it < 1)
    PetscFunctionReturn(
        PetscSNPrintf(foreign, size, "-%smg_levels_ksp_%s", prefix, is_sumacs ? "max_it" : "chebyshev_kind"));
  *settings = (SmootherSettings){ksp->max_it, ((Spectrum *)ksp->data)->estimator->max_it, *(Spectrum *)ksp->data};
  settings->spectrum.estimator = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleReadSettings(MPI_Comm comm, const char prefix[], bool is_pmg, CycleSettings *settings,
                                 char foreign[], size_t size) {
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(settings->smoothers, cycle_default_smoothers, NUM_SMOOTHERS));
  PetscCall(
      PetscSNPrintf(settings->gamg_prefix, sizeof settings->gamg_prefix, "%s%s", prefix, is_pmg ? "mg_coarse_" : ""));
  PetscCall(PluginFindOption(NULL, prefix, IsForeign, &is_pmg, foreign, size));
  for (Smoother s = is_pmg ? SMOOTHER_JACOBI_FINEST : SMOOTHER_SPARSE_FINEST; s < NUM_SMOOTHERS && !*foreign; s++)
    PetscCall(ReadSmoother(comm, s <= SMOOTHER_SCHWARZ ? prefix : settings->gamg_prefix, &settings->smoothers[s],
                           foreign, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}
