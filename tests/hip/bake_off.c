/* The products of the CEED bake-off problems, as hipRTC compiles them for the architecture in the first argument. */
#include "launch.h"

static void product_fits_and_spills_nothing(const void *product) {
  const DryLaunch launch = launch_of(*(const Product *)product);
  const CodeObject *object = &launch.object;
  printf("%ld threads, %ld bytes of LDS, %ld registers; spills %ld vector and %ld scalar ones\n", launch.threads,
         launch.lds_bytes, object->registers, object->spilled_vectors, object->spilled_scalars);
  EXPECT(object->lanes == 64 && launch.threads % 64 == 0);
  EXPECT(launch.lds_bytes > 0 && launch.lds_bytes <= 64 * 1024);
  EXPECT(object->scratch_bytes == 0 && object->spilled_vectors == 0 && object->spilled_scalars == 0);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    Shape shape;
    bool atomic;
  } variants[] = {{"distorted", DISTORTED}, {"affine", SHEARED}, {"stored", CURVED}, {"atomic", DISTORTED, true}};
  harness_start(argc, argv);
  for (int v = 0; v < COUNT(variants); v++) {
    for (int k = 0; k < 3 * 8; k++) {
      const int number = 1 + k / 8 * 2, degree = 1 + k % 8;
      Product product = bake_off_problem(number, degree, 2, variants[v].shape);
      char name[64];
      product.atomic = variants[v].atomic;
      snprintf(name, sizeof name, "%s_bp%d_of_degree_%d", variants[v].name, number, degree);
      run_case(name, product_fits_and_spills_nothing, &product);
    }
  }
  return harness_finish();
}
