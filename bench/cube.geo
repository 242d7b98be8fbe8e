// An unstructured mesh of a cube with a hole, for `bps -mesh gmsh`. With this h it has a million DoFs at degree 2.
//   gmsh -3 -bin cube.geo -o cube.msh
DefineConstant[h = 0.0175];
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Sphere(2) = {0.5, 0.5, 0.5, 0.2};
BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};
Physical Volume(1) = {3};
Mesh.MeshSizeMax = h;
