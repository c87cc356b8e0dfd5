"""MuJoCo's classic OpenGL renderer. No OpenGL library is loaded until it first draws."""
