#include "sys/options.h"

#include <strings.h>

PluginOptions PluginOptionsDefault(void) {
  return (PluginOptions){
      .backend = MAT_SUMAC_BACKEND_AUTO, .deterministic = PETSC_TRUE, .residual = PETSC_TRUE, .trace = PETSC_TRUE};
}

PetscErrorCode PluginOptionsRead(CompatOptionItems PetscOptionsObject, PluginOptions *options) {
  static const char *const backends[] = {"auto", "cpu", "cuda", "hip"};
  static const char *const jacobians[] = {"application", "derived"};
  static const char *const assemblies[] = {"auto", "none", "full"};
  PetscInt backend = options->backend, assembly = options->assembly, jacobian = options->derives;

  PetscFunctionBegin;
  PetscCall(PetscOptionsEList("-mat_sumac_backend", "Where kernels run; auto follows the DM's vectors",
                              "MatSumacSetBackend", backends, (PetscInt)PETSC_STATIC_ARRAY_LENGTH(backends),
                              backends[backend], &backend, NULL));
  options->backend = (MatSumacBackend)backend;
  PetscCall(PetscOptionsEList(
      "-mat_sumac_assembly", "Whether products use assembled entries; auto takes the faster way", "MatSumacSetAssembly",
      assemblies, (PetscInt)PETSC_STATIC_ARRAY_LENGTH(assemblies), assemblies[assembly], &assembly, NULL));
  options->assembly = (MatSumacAssembly)assembly;
  PetscCall(PetscOptionsBool("-mat_sumac_deterministic", "Sum in a fixed order, so that runs repeat bit for bit",
                             "MatSumacSetDeterministic", options->deterministic, &options->deterministic, NULL));
  PetscCall(PetscOptionsBool("-mat_sumac_strict", "Fail wherever a matrix would be assembled unasked",
                             "MatSumacSetStrict", options->strict, &options->strict, NULL));
  PetscCall(PetscOptionsBool("-mat_sumac_gpu_entries",
                             "Assemble where the vectors are, and not only for algebraic multigrid",
                             "MatSumacSetGPUEntries", options->gpu_entries, &options->gpu_entries, NULL));
  PetscCall(PetscOptionsBool("-mat_sumac_residual", "Take over a PetscDS application's residual too",
                             "MatSumacSetResidual", options->residual, &options->residual, NULL));
  PetscCall(PetscOptionsBool("-mat_sumac_check", "Compare each Jacobian and residual that is taken over with PETSc's",
                             "MatSumacSetCheck", options->check, &options->check, NULL));
  PetscCall(PetscOptionsBool("-mat_sumac_trace", "Trace the application's functions, rather than call them on the host",
                             "MatSumacSetTrace", options->trace, &options->trace, NULL));
  PetscCall(PetscOptionsEList("-mat_sumac_jacobian", "Which Jacobian a PetscDS gets that has one and a residual",
                              "MatSumacSetJacobian", jacobians, 2, jacobians[jacobian], &jacobian, NULL));
  options->derives = (PetscBool)jacobian;
  PetscCall(PetscOptionsString("-mat_sumac_precompile", "Also fill the kernel cache for these targets, as sm_80,sm_90",
                               "MatSumacSetPrecompile", options->targets, options->targets, sizeof options->targets,
                               NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *PluginSkipStart(const char name[], const char start[]) {
  return name && strncasecmp(name, start, strlen(start)) == 0 ? name + strlen(start) : NULL;
}

PetscErrorCode PluginFindOption(PetscOptions database, const char prefix[],
                                bool (*matches)(const char name[], const void *context), const void *context,
                                char found[], size_t size) {
  char *all, *rest;

  PetscFunctionBegin;
  *found = '\0';
  PetscCall(PetscOptionsGetAll(database, &all));
  for (const char *word = strtok_r(all, " ", &rest); word && !*found; word = strtok_r(NULL, " ", &rest)) {
    const char *name = PluginSkipStart(PluginSkipStart(word, "-"), prefix ? prefix : "");

    if (name && matches(name, context)) (void)snprintf(found, size, "%s", word);
  }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}
