/* QFunctions of libCEED's form: their files, their mistakes, and their place in a term. tests/petsc has whole problems.
 */
#include "box.h"

#define BEGIN(name)                                                                                                    \
  "CEED_QFUNCTION(" name ")(void *ctx, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)"

static void a_file_is_taken_with_any_of_the_usual_includes(void) {
  static const char *const includes[] = {"#include <ceed.h>\n#include <math.h>\n", "#include <ceed/types.h>\n",
                                         "#include \"ceed.h\"\n", ""};
  const char *folder = temporary_folder();
  const double u[] = {1, 2, 3, 4, 5, 6}, wanted[] = {8, 10, 12, -1, -2, -3};
  for (int i = 0; i < COUNT(includes); i++) {
    const char *text = printed("%s#define in inputs\n#define k 2\n"
                               "CEED_QFUNCTION_HELPER CeedScalar twice(CeedScalar x) { return k * x; }\n"
                               "CEED_QFUNCTION( f )(void *ctx, const CeedInt Q, const CeedScalar *const *in,\n"
                               "                    CeedScalar *const *out) {\n"
                               "  const CeedScalar(*u)[CEED_Q_VLA] = (const CeedScalar(*)[CEED_Q_VLA])in[0];\n"
                               "  CeedPragmaSIMD for (CeedInt q = 0; q < Q; q++) {\n"
                               "    out[0][q] = twice(u[1][q]);\n"
                               "    out[0][Q + q] = ctx ? 0 : -u[0][q];\n"
                               "  }\n"
                               "  return CEED_ERROR_SUCCESS;\n"
                               "}\n",
                               includes[i]);
    SumacQFunction q = from_file(printed("%s%s", write_file(folder, "a:b.h", text), i % 2 ? ":f" : ""), "f");
    EXPECT(SumacQFunctionUsesReferenceSpace(q));
    CLOSE(6, call(q, 1, 3, 2, u, 2), wanted);
    SumacQFunctionDestroy(&q);
  }
}

static void both_forms_share_a_file(void) {
  const char *source = "#include <ceed/types.h>\n" BEGIN(
      "old") "{ out[0][0] = 2 * in[0][0]; return 0; }\n"
             "// Was CEED_QFUNCTION(port)\n"
             "SUMAC_QFUNCTION(port)(const CeedScalar u[1], CeedScalar v[1]) { v[0] = 3 * u[0]; }\n";
  for (int ported = 0; ported < 2; ported++) {
    SumacQFunction q = from_string(source, ported ? "port" : "old");
    EXPECT(SumacQFunctionUsesReferenceSpace(q) == !ported);
    NEAR(*call(q, 1, 1, 1, (double[]){1}, 1), 2 + ported);
    SumacQFunctionDestroy(&q);
  }
}

static void a_returned_error_spoils_its_point(void) {
  SumacQFunction q = from_string(BEGIN("f") "{ out[0][0] = in[0][0]; return in[0][0] < 0; }", "f");
  const double *got = call(q, 1, 3, 1, (double[]){1, -1, 2}, 1);
  EXPECT_RESULT(got[0] == 1 && isnan(got[1]) && got[2] == 2);
  SumacQFunctionDestroy(&q);
}

static void a_missing_context_or_field_does_not_compile(void) {
  static const char *const factors[] = {"*(CeedScalar *)ctx", "in[1][0]"};
  const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, 1, NULL}, {SUMAC_ARRAY_OUTPUT, 1, NULL}};
  set_variable("TMPDIR", temporary_folder());
  set_variable("SUMAC_CC", "gcc");
  for (int i = 0; i < COUNT(factors); i++) {
    SumacQFunction q =
        from_string(printed(BEGIN("f") "{\n  out[0][0] = %s * in[0][0];\n  return 0;\n}", factors[i]), "f");
    const SumacStatus status = SumacQFunctionApply(q, 1, 0, 2, arrays);
    SumacQFunctionDestroy(&q);
    if (!strstr(SumacDeviceGetError(device), "no C compiler"))
      FAILS(status, SUMAC_ERROR_COMPILE, "<string>:2: error: null");
  }
}

/* The sum of weight times determinant times u is the mass matrix. */
static void weight_and_jacobian_give_the_mass_on_every_geometry(void) {
  const Rule points = gauss_rule(4);
  for (Shape shape = SHEARED; shape <= CURVED; shape++) {
    Space space = space_create(box_create(2, 3, shape, shape == CURVED ? 3 : 1), 2, points.count, 1);
    SumacQFunction mass = from_gallery("mass");
    SumacQFunction q = from_string(
        BEGIN("f") "{ out[0][0] = in[0][0] * (in[2][0] * in[2][3] - in[2][1] * in[2][2]) * in[1][0]; return 0; }", "f");
    SumacTerm term = space_term(&space, q, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE);
    OK(SumacTermAddBuiltin(term, SUMAC_WEIGHT));
    OK(SumacTermAddBuiltin(term, SUMAC_JACOBIAN));
    const SumacSize n = space.length;
    SumacOperator ours = operator_of(term, n, n);
    SumacOperator native = operator_of(space_term(&space, mass, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE), n, n);
    const double *u = randoms(n);
    CLOSE(n, apply(ours, n, u, n), apply(native, n, u, n));
    SumacOperatorDestroy(&ours);
    SumacOperatorDestroy(&native);
    SumacQFunctionDestroy(&q);
    SumacQFunctionDestroy(&mass);
    space_destroy(&space);
  }
}

static void what_faces_lack_is_refused(void) {
  for (int dim = 1; dim <= 2; dim++) {
    Space space = space_create(box_create(dim, 2, STRAIGHT, 1), 1, 2, 1);
    SumacQFunction q = from_string(BEGIN("f") "{ return 0; }", "f");
    SumacTerm term = space_term(&space, q, SUMAC_LINEAR, dim == 2 ? SUMAC_GRADIENT : SUMAC_VALUE, SUMAC_VALUE);
    SumacOperator op;
    OK(SumacTermAddBuiltin(term, SUMAC_JACOBIAN));
    OK(SumacTermSetFaces(term, 1, (SumacIndex[]){0}, (int[]){0}));
    OK(SumacOperatorCreate(device, space.length, space.length, &op));
    if (dim == 1) FAILS(SumacOperatorAddTerm(op, term), SUMAC_ERROR_ARGUMENT, "faces that are points");
    if (dim == 2)
      FAILS(SumacOperatorAddTerm(op, term), SUMAC_ERROR_UNSUPPORTED, "field 0 of f is a derivative on faces");
    SumacOperatorDestroy(&op);
    SumacTermDestroy(&term);
    SumacQFunctionDestroy(&q);
    space_destroy(&space);
  }
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(a_file_is_taken_with_any_of_the_usual_includes);
  RUN(both_forms_share_a_file);
  RUN(a_returned_error_spoils_its_point);
  if (backend == SUMAC_BACKEND_CPU) RUN(a_missing_context_or_field_does_not_compile);
  RUN(weight_and_jacobian_give_the_mass_on_every_geometry);
  RUN(what_faces_lack_is_refused);
  return harness_finish();
}
