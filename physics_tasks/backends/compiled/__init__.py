"""MuJoCo's equations, traced for one model and compiled, with one row in each SIMD lane."""
