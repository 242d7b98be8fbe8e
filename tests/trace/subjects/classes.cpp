// Functions in the styles of C++ applications. compare.c says what their names mean.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#define SUBJECT(name) extern "C" void name(const double *x, double *y)

namespace {

struct Tensor {
  std::array<double, 9> entries{};
  double &operator()(int i, int j) { return entries[3 * i + j]; }
  double operator()(int i, int j) const { return entries[3 * i + j]; }
  double trace() const { return entries[0] + entries[4] + entries[8]; }
};

Tensor operator*(const Tensor &a, const Tensor &b) {
  Tensor product;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      for (int k = 0; k < 3; k++) product(i, j) += a(i, k) * b(k, j);
  return product;
}

struct Dual {
  double value, slope;
};
Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
Dual exp(Dual a) { return {std::exp(a.value), std::exp(a.value) * a.slope}; }

} // namespace

struct Rheology {
  virtual ~Rheology() = default;
  virtual double viscosity(double rate) const = 0;
};

struct PowerLaw : Rheology {
  double index = 0.4, largest = 10;
  double viscosity(double rate) const override { return std::min(largest, std::pow(std::abs(rate), index - 1)); }
};

std::unique_ptr<Rheology> rheology = std::make_unique<PowerLaw>();
std::vector<double> coefficients = {1, -0.5, 0.25, 3};
std::function<double(double)> source = [scale = 2.5](double s) { return scale * std::sin(s); };
thread_local double per_thread = 1.25;

__attribute__((noinline)) double reference_value() {
  static const double value = std::log(coefficients[3]);
  return value;
}
const double initialized_at_start = reference_value();

SUBJECT(exact_small_structs) {
  Tensor a;
  std::copy(x, x + 9, a.entries.begin());
  const Tensor square = a * a;
  std::copy(square.entries.begin(), square.entries.end(), y);
  y[9] = square.trace();
  y[10] = exp(Dual{x[0], 1} * Dual{x[1], 0}).slope;
}

SUBJECT(exact_virtual_call) { y[0] = rheology->viscosity(x[0]) * x[1] + source(x[2]); }

SUBJECT(exact_containers) {
  for (const double coefficient : coefficients) y[0] = y[0] * x[0] + coefficient;
  y[1] = std::inner_product(coefficients.begin(), coefficients.end(), x, 0.0) + coefficients.at(2);
  y[2] = *std::max_element(x, x + 5);
  y[3] = std::max({x[0], x[1], x[2]}) - std::min(x[3], 0.5);
  y[4] = std::isnan(x[4]) || std::signbit(x[5]);
}

SUBJECT(exact_static_and_thread_local) { y[0] = reference_value() * x[0] + per_thread; }

SUBJECT(escapes_by_exception) {
  if (x[0] < 0) throw std::runtime_error("negative density");
  y[0] = std::sqrt(x[0]) + coefficients.at(x[1] > 1 ? 7 : 1);
}
