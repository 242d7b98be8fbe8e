"""The Python package as a user calls it, on any number of ranks."""

import gc
import math
import tempfile
import unittest
from pathlib import Path

import numpy as np
from petsc4py import PETSc

import sumac
from sumac import Builtin, CFunction, Integral, Linearity, gradient, value

X = Builtin.POSITION


def create_box(cells=4, dim=2, degree=2, components=1, prefix=None):
    dm = PETSc.DMPlex().createBoxMesh([cells] * dim, simplex=False)
    dm.getPartitioner().setType("simple")
    dm.distribute()
    dm.setMatType("sumac")
    if prefix:
        dm.setField(0, PETSc.FE().createDefault(dim, components, False, -1, prefix=prefix))
    else:
        dm.setField(0, PETSc.FE().createLagrange(dim, components, False, degree, -1))
    dm.createDS()
    return dm


def solve(dm, form):
    sumac.set_snes_form(dm, form)
    snes = PETSc.SNES().create()
    snes.setDM(dm)
    snes.setTolerances(rtol=1e-11)
    snes.getKSP().setTolerances(rtol=1e-12)
    snes.getKSP().getPC().setType("sumac")
    snes.setFromOptions()
    u = dm.createGlobalVec()
    snes.solve(None, u)
    assert snes.getConvergedReason() > 0 and snes.getIterationNumber() < 9
    return u, snes


def distance(a, b):
    return (a - b).norm() / b.norm()


class Solvers(unittest.TestCase):
    def test_nonlinear_diffusion_finds_its_polynomial(self):
        def diffusion(parameters, x, u, slope):
            exact = x[0] * x[1]
            return 2 * parameters[0] * exact * (x @ x), (1 + parameters[0] * u**2) * slope

        dm = create_box()
        sumac.add_essential(dm, "marker", 1, lambda x: x[0] * x[1])
        term = sumac.add_term(dm, "f", diffusion, [X, value(), gradient()], [value(), gradient()], parameters=[0])
        term.set_parameters([0.5])
        u, snes = solve(dm, "f")
        self.assertEqual(snes.getJacobian()[0].getType(), "sumac")
        self.assertGreater(snes.getIterationNumber(), 2)
        self.assertLess(distance(u, sumac.project(dm, lambda x: x[0] * x[1])), 1e-9)

    def test_an_energy_in_python_equals_the_gallerys(self):
        def neo_hookean(material, H):
            F = np.eye(3) + H
            log_J = np.log(np.linalg.det(F))
            return material[0] / 2 * log_J**2 + material[1] * ((np.trace(F.T @ F) - 3) / 2 - log_J)

        dm = create_box(2, 3, components=3)
        for form, function in ("ours", neo_hookean), ("theirs", CFunction("neo_hookean")):
            sumac.add_term(dm, form, function, [gradient()], [Integral()], parameters=[2, 3])
        u = sumac.project(dm, lambda x: 0.1 * np.sin(x[::-1]) * x[0])
        self.assertLess(distance(*(sumac.compute_residual(dm, form, u) for form in ("ours", "theirs"))), 1e-12)
        self.assertLess(distance(*(sumac.compute_jacobian(dm, form, u)(u) for form in ("ours", "theirs"))), 1e-12)

    def test_heat_follows_values_that_change_in_time(self):
        def exact(x, t):
            return x @ x + 4 * t

        dm = create_box()
        sumac.add_essential(dm, "marker", [1], exact)
        sumac.add_term(dm, "f", lambda rate, g: (rate, g), [value(rate=True), gradient()], [value(), gradient()])
        sumac.set_ts_form(dm, "f")
        ts = PETSc.TS().create()
        ts.setDM(dm)
        ts.setType("beuler")
        ts.setTimeStep(0.25)
        ts.setMaxTime(1)
        ts.setExactFinalTime(PETSc.TS.ExactFinalTime.MATCHSTEP)
        ts.getSNES().getKSP().setTolerances(rtol=1e-12)
        u = sumac.project(dm, exact)
        ts.solve(u)
        self.assertLess(distance(u, sumac.project(dm, exact, time=1)), 1e-8)

    def test_the_wall_carries_a_passive_load(self):
        dm = create_box(components=2)
        other = dm.clone()
        other.setField(0, PETSc.FE().createLagrange(2, 1, False, 2, PETSc.DETERMINE))
        other.createDS()
        density = other.createLocalVec()
        density.set(3)
        sumac.add_essential(dm, "marker", 1, [0, 0], name="wall")
        sumac.add_term(dm, "f", lambda g: g, [gradient()], [gradient()], linearity=Linearity.SYMMETRIC)
        sumac.add_term(dm, "f", lambda rho: [rho, 2 * rho], [value(of=density)], [value()])
        del density, other
        gc.collect()
        u, _ = solve(dm, "f")
        np.testing.assert_allclose(sumac.compute_reaction(dm, "f", u, "wall"), [3, 6], rtol=1e-9)
        self.assertLess(distance(-sumac.compute_matrix(dm, "f")(u), sumac.compute_residual(dm, "f")), 1e-9)


class Terms(unittest.TestCase):
    def test_domains_have_their_measures(self):
        PETSc.Options().insertString("-broken_petscspace_degree 1 -broken_petscdualspace_lagrange_continuity 0")
        dm = create_box(prefix="broken_")
        u = sumac.project(dm, 2)
        sumac.add_term(dm, "rim", lambda x, n: [1, x @ n], [X, Builtin.NORMAL], [Integral(2)], faces=("marker", 1))
        sumac.add_term(dm, "seams", lambda u: u[0] * u[1], [value()], [Integral()], interior_faces=True)
        np.testing.assert_allclose(sumac.compute_integrals(dm, "rim", size=2), [4, 2])
        np.testing.assert_allclose(sumac.compute_integrals(dm, "seams", u), [24])

    def test_kernels_compute_what_numpy_does(self):
        def many(a):
            M = np.outer(a, a[::-1]) + np.eye(3)
            filled = np.zeros(3, dtype=object)
            filled[0] = total = a[0]
            total += a[1]
            filled += a
            mixed = np.array([a[0], a[1]])
            unary = "sqrt cbrt exp expm1 log log1p log10 sin cos tan tanh arctan arcsinh floor sign abs".split()
            scalars = [getattr(np, name)(a[1]) for name in unary]
            scalars += [a[0] ** 3, a[1] ** 0.3, 2 ** a[0], -a[0] - -1.5, abs(a[2]), a.max(), np.min(M), a.sum(), total]
            scalars += [np.linalg.det(M), np.linalg.norm(M), np.tensordot(M, M), np.arctan2(a[0], a[2])]
            scalars += [np.where((a[0] > 0) & ~(a[2] > 0) | (a[1] == 7), a[0], 5), np.hypot(a[0], 1), a.mean()]
            scalars += [a[1] ** exponent for exponent in (0, 1, 0.5, 2.5, -2, -1.5, 9)]
            arrays = [np.linalg.inv(M), np.linalg.solve(M, a), np.cross(a, [1, 2, 3]), np.clip(a, 0, 1), filled]
            arrays += [np.where(a > 0.5, a, -a), np.maximum(a, 0), np.exp(mixed), np.stack([a, 2 * a]).T, M.dot(a)]
            arrays += [np.maximum(np.array([a[2], 0.1], like=a), 0), np.zeros_like(a) + a]
            return scalars + [entry for array in arrays for entry in array.ravel()]

        dm, numbers = create_box(2), np.array([0.3, 1.7, -0.6])
        expected = np.array(many(numbers), dtype=float)
        sumac.add_term(dm, "f", lambda a, u: many(a), [value()], [Integral(len(expected))], parameters=numbers)
        np.testing.assert_allclose(sumac.compute_integrals(dm, "f", size=len(expected)), expected, 1e-13, 1e-15)

    def test_c_text_takes_a_struct_and_a_file(self):
        source = """struct Law { int power; double scale; };
            SUMAC_QFUNCTION(f)(const Law *law, const SumacReal x[2], SumacReal v[1]) {
              v[0] = law->scale * pow(x[0], law->power);
            }"""
        law = np.array((2, 6.0), np.dtype([("power", "i4"), ("scale", "f8")], align=True))
        dm = create_box()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "a lâw.h"
            path.write_text(source)
            for function in CFunction("f", source), CFunction("f", file=path):
                sumac.add_term(dm, "f", function, [X], [Integral()], parameters=law)
        np.testing.assert_allclose(sumac.compute_integrals(dm, "f"), [4])

    def test_a_term_outlives_the_users_dm(self):
        dm = create_box()
        term = sumac.add_term(dm, "f", lambda p, u: p * u, [value()], [value()], parameters=1)
        dm.destroy()
        term.set_parameters(2)
        self.assertRaisesRegex(ValueError, "has been destroyed", sumac.compute_residual, dm, "f")
        self.assertRaisesRegex(ValueError, "have the shape", term.set_parameters, [1, 2])


class Errors(unittest.TestCase):
    def test_mistakes_in_a_function_show_the_way_and_add_no_term(self):
        def fill(u):
            array = np.zeros(1)
            array += u
            return array

        dm = create_box()
        for function, words in [
            (lambda u: 1 if u > 0 else 2, "numpy.where"),
            (lambda u: max(u, 0), "numpy.maximum"),
            (lambda u: math.sin(u), "not from `math`"),
            (fill, "dtype=object"),
            (lambda u: u % 2, "no numpy.remainder"),
            (lambda u: 1j * u, "real numbers"),
            (lambda u: None, "real numbers"),
            (lambda u: [u, u], r"must have the shape \(\)"),
        ]:
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                sumac.add_term(dm, "f", function, [value()], [value()])
        self.assertRaisesRegex(sumac.Error, "^sumac: .*form", sumac.compute_residual, dm, "f")

    def test_failures_are_exceptions_with_the_message(self):
        dm = create_box()
        self.assertRaisesRegex(sumac.Error, "no field 3", sumac.add_term, dm, "f", abs, [value(3)], [value()])
        self.assertRaisesRegex(
            PETSc.Error, "cannot open no.h", sumac.add_term, dm, "f", CFunction("f", file="no.h"), [], []
        )
        self.assertRaisesRegex(TypeError, "PETSc.DM is needed", sumac.compute_matrix, "dm", "f")
        self.assertRaisesRegex(TypeError, "cannot be an output", sumac.add_term, dm, "f", abs, [value()], [X])
        self.assertRaisesRegex(sumac.Error, "no label", sumac.add_essential, dm, "makrer", 1)
        self.assertRaisesRegex(ValueError, "components", sumac.add_essential, dm, "marker", 1, components=[1])
        sumac.add_term(dm, "f", lambda u: u * u, [value()], [value()], linearity=Linearity.LINEAR)
        self.assertRaisesRegex(sumac.Error, "python_lambda.*linear", sumac.compute_matrix, dm, "f")


if __name__ == "__main__":
    unittest.main()
