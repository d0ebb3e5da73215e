"""Speed and calibration studies. Run each as ``python -m benchmarks.NAME`` on an idle machine."""
