"""The built-in renderer: a ray caster on the CPU. Importing `renderer` loads LLVM."""
