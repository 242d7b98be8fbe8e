#include "harness.h"
#include "material.h"

#include <float.h>

enum { POINTS = 300 }; /* More than one block of threads, and not a whole number of them. */

/* Destroys the QFunction. */
static void expect_multiplies_by(SumacQFunction qfunction, double factor) {
  double *u = randoms(POINTS), *v = call(qfunction, 3, POINTS, 1, u, 1);
  for (int i = 0; i < POINTS; i++) u[i] *= factor;
  CLOSE(POINTS, v, u);
  SumacQFunctionDestroy(&qfunction);
  EXPECT(!qfunction);
}

#define SCALE(factor) "SUMAC_QFUNCTION(scale)(const SumacReal u[1], SumacReal v[1]) { v[0] = " factor " * u[0]; }"

static void fields_are_laid_out_by_value_and_outputs_start_at_zero(void) {
  SumacQFunction qfunction = from_string("SUMAC_QFUNCTION(product)(const SumacReal a[2][SUMAC_DIM],\n"
                                         "    const SumacReal x[SUMAC_DIM], SumacReal y[2], SumacReal rest[2]) {\n"
                                         "  for (int i = 0; i < 2; i++)\n"
                                         "    for (int d = 0; d < SUMAC_DIM; d++) y[i] += a[i][d] * x[d];\n"
                                         "  rest[1] = SUMAC_DIM;\n"
                                         "}",
                                         "product");
  for (int dim = 1; dim <= 3; dim++) {
    const double *a = randoms(2 * dim * POINTS), *x = randoms(dim * POINTS);
    double *wanted = zeros(4 * POINTS), *got = poisoned(4 * POINTS);
    const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, 2 * dim, to_device(2 * dim * POINTS, a)},
                                 {SUMAC_ARRAY_INPUT, dim, to_device(dim * POINTS, x)},
                                 {SUMAC_ARRAY_OUTPUT, 2, got},
                                 {SUMAC_ARRAY_OUTPUT, 2, got + (ptrdiff_t)2 * POINTS}};
    for (int k = 0; k < 2 * dim * POINTS; k++)
      wanted[k / POINTS / dim * POINTS + k % POINTS] += a[k] * x[k % (dim * POINTS)];
    for (int i = 0; i < POINTS; i++) wanted[3 * POINTS + i] = dim;
    OK(SumacQFunctionApply(qfunction, dim, POINTS, 4, arrays));
    CLOSE(4 * POINTS, to_host(4 * POINTS, got), wanted);
  }
  SumacQFunctionDestroy(&qfunction);
}

static void sums_repeat_bit_for_bit_beside_an_update_in_place(void) {
  static const int counts[] = {0, 1, 7, POINTS, 3000001};
  SumacQFunction qfunction = from_string("SUMAC_QFUNCTION(f)(SumacReal sums[2], const SumacReal line[2],\n"
                                         "    const SumacReal u[1], SumacReal v[1]) {\n"
                                         "  v[0] = line[0] * u[0] + line[1];\n"
                                         "  sums[0] = 1;\n"
                                         "  sums[1] = u[0] * u[0];\n"
                                         "}",
                                         "f");
  for (const int *n = counts; n < counts + COUNT(counts); n++) {
    double *u = randoms(*n), *sums = poisoned(4), *line = to_device(2, (double[]){2, 3}), *v = NULL;
    for (ptrdiff_t round = 0; round < 2; round++) {
      v = to_device(*n, u);
      const SumacArray arrays[] = {{SUMAC_ARRAY_SUM, 2, sums + 2 * round},
                                   {SUMAC_ARRAY_UNIFORM, 2, line},
                                   {SUMAC_ARRAY_INPUT, 1, v},
                                   {SUMAC_ARRAY_OUTPUT, 1, v}};
      OK(SumacQFunctionApply(qfunction, 1, *n, 4, arrays));
    }
    const double *got = to_host(4, sums);
    EXPECT_RESULT(got[0] == *n && fabs(got[1] - dot(*n, u, u)) <= 1e-12 * *n && same_bits(2, got, got + 2));
    for (int i = 0; i < *n; i++) u[i] = 2 * u[i] + 3;
    EXPECT_RESULT(same_bits(*n, to_host(*n, v), u));
  }
  SumacQFunctionDestroy(&qfunction);
}

static void the_language_has_what_c_and_cpp_share(void) {
  SumacQFunction qfunction = from_string(
      "#include <float.h>\n#include <math.h>\n#include <stdbool.h>\n#include <stddef.h>\n#include \"stdint.h\"\n"
      "typedef struct { SumacReal a, b; } Pair;\n"
      "enum { TWO = 2 };\n"
      "static const SumacReal table[TWO] = {0.25, 4};\n"
      "static inline Pair split(const SumacReal *restrict u) { Pair p = {.a = floor(*u), .b = *u}; return p; }\n"
      "SumacReal twice(SumacReal x) { return TWO * x; }\n"
      "SUMAC_QFUNCTION(all)(const SumacReal u[1], SumacReal v[8]) {\n"
      "  const bool positive = u[0] > 0;\n"
      "  const size_t at = positive ? 1 : 0;\n"
      "  const SumacIndex index = (SumacIndex)(9 * u[0]);\n"
      "  const SumacSize size = (int64_t)index * INT32_MAX;\n"
      "  v[0] = table[at] * twice(split(u).b - split(u).a);\n"
      "  v[1] = sin(M_PI * u[0]) + cos(M_PI_2 * u[0]) + atan2(u[0], M_SQRT2);\n"
      "  v[2] = exp(u[0]) * log1p(fabs(u[0])) + erf(u[0]) / M_2_SQRTPI;\n"
      "  v[3] = sqrt(2 + u[0]) + cbrt(u[0]) + pow(u[0], 3) + hypot(u[0], M_LOG2E);\n"
      "  v[4] = fmin(u[0], HUGE_VAL) + fmax(u[0], DBL_EPSILON) + copysign(FLT_EPSILON, u[0]);\n"
      "  v[5] = (isnan(NAN) && isinf(INFINITY) && isfinite(DBL_MAX)) + (u != NULL);\n"
      "  v[6] = (SumacReal)size / UINT32_MAX;\n"
      "  v[7] = offsetof(Pair, b);\n"
      "}\n",
      "all");
  const double *u = randoms(POINTS), *got = call(qfunction, 3, POINTS, 1, u, 8);
  for (int i = 0; i < POINTS; i++) {
    const double x = u[i], wanted[8] = {(x > 0 ? 8 : 0.5) * (x - floor(x)),
                                        sin(M_PI * x) + cos(M_PI_2 * x) + atan2(x, M_SQRT2),
                                        exp(x) * log1p(fabs(x)) + erf(x) / M_2_SQRTPI,
                                        sqrt(2 + x) + cbrt(x) + x * x * x + hypot(x, M_LOG2E),
                                        x + fmax(x, DBL_EPSILON) + copysign(FLT_EPSILON, x),
                                        2,
                                        trunc(9 * x) * INT32_MAX / UINT32_MAX,
                                        sizeof x};
    for (int k = 0; k < 8; k++) EXPECT_RESULT(fabs(got[k * POINTS + i] - wanted[k]) < 1e-13);
  }
  SumacQFunctionDestroy(&qfunction);
}

static void files_as_editors_save_them(void) {
  const char *folder = subfolder(temporary_folder(), "José's \"new\" (2) $HOME; 100%s \\n");
  write_file(folder, "größe 1.h", "\xef\xbb\xbf#define FACTOR \\\r  3 // É\r#define OTHER 2");
  const char *path = write_file(folder, "ma physique é.h",
                                "\xef\xbb\xbf#include \"größe 1.h\"\r\n"
                                "/* κ ∇u, \"quoted\" */\r\n"
                                "#define BOTH \\\r\n"
                                "  (FACTOR * OTHER)\r\n" SCALE("BOTH") " // No line end, but a backslash \\");
  expect_multiplies_by(from_file(path, "scale"), 6);
}

/* Two files have one name, one is reached by two paths, and one includes the file that included it. */
static void includes_are_relative_to_their_file(void) {
  const char *root = temporary_folder(), *physics = subfolder(root, "physics"), *laws = subfolder(physics, "laws");
  write_file(root, "constants.h", "#error the working directory is not searched\n");
  write_file(root, "far.h", "enum { FAR = 7 };\n");
  write_file(physics, "constants.h", "#pragma once\nenum { OUTER = 2 };\n");
  write_file(laws, "constants.h", "#include \"../constants.h\"\nenum { INNER = 5 };\n");
  write_file(laws, "law.h",
             printed("  #  include \"constants.h\"\n#include \"../main.h\"\n#include \"%s/far.h\"", root));
  write_file(physics, "main.h",
             "#ifndef MAIN_H\n#define MAIN_H\n"
             "/* first */ #include \"constants.h\" /* second */\n"
             "#include\"laws/law.h\"\n"
             "// #include \"absent.h\"\n"
             "/*\n#include \"absent.h\"\n*/\n"
             "#if 0\n#include \"absent.h\"\n#include <stdio.h>\n#endif\n" SCALE("OUTER * INNER * FAR") "\n#endif\n");
  work_in(root);
  SumacQFunction qfunction = from_file("physics/main.h", "scale");
  work_in("/");
  expect_multiplies_by(qfunction, 70);
}

static void strings_include_from_the_working_directory(void) {
  work_in(temporary_folder());
  write_file(".", "factor.h", "#define FACTOR 4\n");
  SumacQFunction qfunction = from_string("#include \"factor.h\"\n" SCALE("FACTOR"), "scale");
  work_in("/");
  expect_multiplies_by(qfunction, 4);
}

/* The files have the names of Sumac's own, and the macros those of its variables. */
static void users_names_do_not_clash_with_the_kernels(void) {
  const char *folder = temporary_folder();
  write_file(folder, "platform.h", "#define i 2\n#define p 3\n#define values 4\n#define count 5\n#define k 6\n");
  write_file(folder, "user_0.h", "#include \"platform.h\"\n");
  const char *path = write_file(folder, "main.c", "#include \"user_0.h\"\n" SCALE("i * p * values * count * k"));
  expect_multiplies_by(from_file(path, "scale"), 720);
}

static void later_changes_to_files_have_no_effect(void) {
  const char *folder = temporary_folder(), *included = write_file(folder, "factor.h", "#define FACTOR 2\n");
  const char *path = write_file(folder, "scale.h", "#include \"factor.h\"\n" SCALE("FACTOR"));
  SumacQFunction before = from_file(path, "scale");
  write_file(folder, "factor.h", "#define FACTOR 3\n");
  SumacQFunction after = from_file(path, "scale");
  EXPECT(remove(path) == 0 && remove(included) == 0);
  SumacQFunction copy;
  OK(SumacQFunctionCreateCopy(device, before, &copy));
  expect_multiplies_by(before, 2);
  expect_multiplies_by(after, 3);
  expect_multiplies_by(copy, 2);
}

static void a_copy_has_parameters_of_its_own(void) {
  SumacQFunction model, copy;
  SumacDevice host;
  EXPECT(SumacDeviceCreate(SUMAC_BACKEND_CPU, 0, &host) == SUMAC_SUCCESS);
  EXPECT(SumacQFunctionCreateFromGallery(host, "mass", &model) == SUMAC_SUCCESS);
  EXPECT(SumacQFunctionSetParameters(model, sizeof(double), &(double){5}) == SUMAC_SUCCESS);
  OK(SumacQFunctionCreateCopy(device, model, &copy));
  EXPECT(SumacQFunctionSetParameters(model, sizeof(double), &(double){7}) == SUMAC_SUCCESS);
  SumacQFunctionDestroy(&model);
  SumacDeviceDestroy(&host);
  expect_multiplies_by(copy, 5);
}

static void the_most_fields_and_parameters(void) {
  enum { FIELDS = 32, PARAMETERS = 256 };
  const char *arguments = "", *body = "";
  SumacArray arrays[FIELDS];
  double *table = randoms(PARAMETERS), *got = poisoned(FIELDS);
  for (int f = 0; f < FIELDS; f++) {
    arguments = printed("%s, SumacReal v%d[1]", arguments, f);
    body = printed("%s v%d[0] = table->at[%d];", body, f, PARAMETERS - FIELDS + f);
    arrays[f] = (SumacArray){SUMAC_ARRAY_OUTPUT, 1, got + f};
  }
  SumacQFunction qfunction = from_string(
      printed("typedef struct { SumacReal at[256]; } Table;\nSUMAC_QFUNCTION(many)(const Table *table%s) {%s}",
              arguments, body),
      "many");
  OK(SumacQFunctionSetParameters(qfunction, PARAMETERS * sizeof *table, table));
  OK(SumacQFunctionApply(qfunction, 3, 1, FIELDS, arrays));
  EXPECT_RESULT(same_bits(FIELDS, to_host(FIELDS, got), table + PARAMETERS - FIELDS));
  SumacQFunctionDestroy(&qfunction);
}

typedef struct {
  const char *name;
  int output_size, num_parameters;
  double parameters[3], by_default[4], with_parameters[4];
} GalleryCase;

/* In two dimensions, where the input is (1 2; 3 4). */
static const GalleryCase gallery[] = {{"mass", 4, 1, {2}, {1, 2, 3, 4}, {2, 4, 6, 8}},
                                      {"diffusion", 4, 1, {3}, {1, 2, 3, 4}, {3, 6, 9, 12}},
                                      {"elasticity", 4, 2, {10, 2}, {7, 5, 5, 13}, {54, 10, 10, 66}},
                                      {"advection", 2, 3, {10, 1, 100}, {1, 3}, {12, 34}}};

static void gallery_follows_its_table(void) {
  const double input[] = {1, 2, 3, 4};
  for (const GalleryCase *c = gallery; c < gallery + COUNT(gallery); c++) {
    SumacQFunction qfunction = from_gallery(c->name);
    CLOSE(c->output_size, call(qfunction, 2, 1, 4, input, c->output_size), c->by_default);
    OK(SumacQFunctionSetParameters(qfunction, c->num_parameters * sizeof(double), c->parameters));
    CLOSE(c->output_size, call(qfunction, 2, 1, 4, input, c->output_size), c->with_parameters);
    SumacQFunctionDestroy(&qfunction);
  }
}

static void parameters_change_with_no_compilation(void) {
  const Material materials[] = {{false, 2.5, 3, {1, -2, 0.5}, -1}, {true, 0.3, 2, {0, 1, 4}, 1}};
  SumacQFunction qfunction = from_file(SUMAC_QFUNCTION_FILE(response), "response");
  SumacSize bytes = 0;
  for (int m = 0; m < COUNT(materials); m++) {
    Material copy = materials[m];
    OK(SumacQFunctionSetParameters(qfunction, sizeof copy, &copy));
    memset(&copy, 0, sizeof copy);
    double *strain = randoms(3), stress = 0;
    response(&materials[m], strain, &stress);
    NEAR(*call(qfunction, 3, 1, 3, strain, 1), stress);
    if (m == 0) bytes = kernel_bytes();
    EXPECT(bytes > 0 && kernel_bytes() == bytes);
  }
  SumacQFunctionDestroy(&qfunction);
}

static void one_of_several_in_a_file_takes_any_size(void) {
  const double u[] = {1, 2, 3, 4, 5}, backwards[] = {5, 4, 3, 2, 1};
  SumacQFunction qfunction = from_file(SUMAC_QFUNCTION_FILE(reversed), "reversed");
  CLOSE(5, call(qfunction, 1, 1, 5, u, 5), backwards);
  CLOSE(2, call(qfunction, 1, 1, 2, u, 2), backwards + 3);
  SumacQFunctionDestroy(&qfunction);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(fields_are_laid_out_by_value_and_outputs_start_at_zero);
  RUN(sums_repeat_bit_for_bit_beside_an_update_in_place);
  RUN(the_language_has_what_c_and_cpp_share);
  RUN(files_as_editors_save_them);
  RUN(includes_are_relative_to_their_file);
  RUN(strings_include_from_the_working_directory);
  RUN(users_names_do_not_clash_with_the_kernels);
  RUN(later_changes_to_files_have_no_effect);
  RUN(a_copy_has_parameters_of_its_own);
  RUN(the_most_fields_and_parameters);
  RUN(gallery_follows_its_table);
  RUN(parameters_change_with_no_compilation);
  RUN(one_of_several_in_a_file_takes_any_size);
  return harness_finish();
}
