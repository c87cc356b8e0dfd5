import subprocess
import sys

SCATTERED = """
import ctypes, mmap
from physics_tasks.jit import machine

object_file = machine.build('''
define void @prepare(ptr %scratch) { ret void }
define void @main(ptr %number, ptr %unused) {
  %old = load double, ptr %number
  %new = fmul double %old, 1.5
  store double %new, ptr %number
  ret void
}''', machine.host())
kept, number = [machine.Code(object_file)], ctypes.c_double(1)
for free in range(1, 9):
    # Every gap is filled, and then a few pages are freed, far from where the next ones would go.
    kept += [mmap.mmap(-1, mmap.PAGESIZE) for _ in range(3000)]
    kept.append(mmap.mmap(-1, 3 << 30, mmap.MAP_PRIVATE, prot=0))
    for page in kept[-2 : -2 - 2 * free : -2]:
        page.close()
    for _ in range(4):
        kept.append(code := machine.Code(object_file))
        code.main(ctypes.addressof(number), None)
assert number.value == 1.5**32
"""


def test_code_stays_within_reach_of_its_constants_however_scattered_the_free_memory():
    result = subprocess.run([sys.executable, "-c", SCATTERED], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
