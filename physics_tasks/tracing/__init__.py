"""Runs ordinary NumPy code once, on arrays that record what is done to them.

`arrays` are those, with `ufuncs` and `functions` for what they can do. What they record becomes
`formulas`. `reads` finds all else that the code has looked at, and `guard` notices when it changes.
"""
