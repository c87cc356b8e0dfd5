import subprocess
import sys

SCATTERED = """
import ctypes, mmap
from physics_tasks.jit import machine

object_file = machine.build('''
@table = internal constant {[500000 x i64], i64} {[500000 x i64] zeroinitializer, i64 7}
define void @prepare(ptr %scratch) { ret void }
define void @main(ptr %number, ptr %unused) {
  %index = load i64, ptr %number
  %place = getelementptr i64, ptr @table, i64 %index
  %entry = load i64, ptr %place
  store i64 %entry, ptr %number
  ret void
}''', machine.host())
kept = [machine.Code(object_file)]
# The code would fit a gap before the wall, and its constants only the space beyond.
kept += [mmap.mmap(-1, 1 << 20) for _ in range(2000)]
kept.append(mmap.mmap(-1, 3 << 30, mmap.MAP_PRIVATE, prot=0))
kept[1].close()
kept.append(code := machine.Code(object_file))
code.main(ctypes.addressof(number := ctypes.c_int64(500000)), None)
assert number.value == 7
"""


def test_code_stays_within_reach_of_its_constants_however_scattered_the_free_memory():
    result = subprocess.run([sys.executable, "-c", SCATTERED], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


FORKED = """
import os, signal, threading, time
from physics_tasks.jit import machine

TEXT = "define void @prepare(ptr %a) { ret void } define void @main(ptr %a, ptr %b) { ret void }"
inside = threading.Event()

def linger():
    if not inside.is_set():
        inside.set()
        time.sleep(0.2)

machine.llvm.ffi.register_lock_callback(linger, lambda: None)
threading.Thread(target=lambda: machine.build(TEXT, machine.host())).start()
inside.wait()
if not os.fork():
    signal.alarm(20)
    machine.Code(machine.build(TEXT, machine.host()))
    os._exit(0)
assert os.wait()[1] == 0
"""


def test_a_child_compiles_although_another_thread_was_within_llvm_at_the_fork():
    result = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


DROPPED = """
import psutil
from physics_tasks.jit import machine

TEXT = "define void @prepare(ptr %a) { ret void } define void @main(ptr %a, ptr %b) { ret void }"
object_file, readings = machine.build(TEXT, machine.host()), []
for count in (100, 1000):
    for _ in range(count):
        machine.Code(object_file)
    readings.append(psutil.Process().memory_info().rss)
assert readings[1] - readings[0] < 1_000_000, readings
"""


def test_code_that_is_dropped_leaves_no_memory_behind():
    result = subprocess.run([sys.executable, "-c", DROPPED], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
