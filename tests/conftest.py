"""Settings that libraries read as they are imported, so they come before any test."""

import gc
import os

# Tests run side by side, and their arrays are too small to gain from more threads.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MKL_NUM_THREADS"] = "1"

# Compiling makes millions of short-lived objects, and the collector would take a tenth of its time.
gc.set_threshold(50_000)

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
